/* Any code, with any registers and memory. The input is a header, and then bytes that fill every
 * readable page and the stack. A try must end within its bound, with counts that add up. */
#include <vecmond/replay.h>

#include <assert.h>
#include <string.h>

#define STEPS_MAX 30000
#define STEPS_OVER_MAX 400000 /* It checks between blocks, each of which may read many pages. */
#define CODE_START 0x10000
#define STACK_START 0x7ff000

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct header {
	struct {
		uint8_t at;
		int8_t general[16];
	} samples[REPLAY_SAMPLES];
	uint8_t options;
};

struct bytes {
	const uint8_t *data;
	size_t size;
};

static void fill(const struct bytes *bytes, void *to, size_t size)
{
	for (size_t at = 0; at < size; at += bytes->size)
		memcpy((uint8_t *)to + at, bytes->data, MIN(bytes->size, size - at));
}

static bool read_page(void *context, uint64_t address, uint8_t *page)
{
	assert(address % REPLAY_PAGE_BYTES == 0);
	fill(context, page, REPLAY_PAGE_BYTES);
	return address / REPLAY_PAGE_BYTES % 7 != 6;
}

static void check(const struct replay_result *result)
{
	assert(result->outcome < REPLAY_OUTCOME_COUNT &&
	       result->steps < STEPS_MAX + STEPS_OVER_MAX);
	if (result->outcome != REPLAY_COUNTED)
		return;
	assert(result->total.instructions > 0);
	assert(result->loop.counts.instructions <= result->total.instructions);
	assert(replay_flops(&result->total) <= 64 * result->total.instructions);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static struct replayer *replayer;
	struct header header;

	if (size <= sizeof(header) || (!replayer && replayer_new(&replayer) < 0))
		return 0;
	memcpy(&header, data, sizeof(header));

	struct bytes bytes = { data + sizeof(header), size - sizeof(header) };
	struct vector_registers registers = { .vector_count = 32,
					      .vector_bytes = 64,
					      .mask_count = 8 };
	struct replay_sample samples[REPLAY_SAMPLES];
	struct replay_result result;
	uint8_t stack[512];

	fill(&bytes, stack, sizeof(stack));
	fill(&bytes, registers.vectors, sizeof(registers.vectors));
	fill(&bytes, registers.masks, sizeof(registers.masks));
	for (size_t i = 0; i < REPLAY_SAMPLES; i++) {
		samples[i] = (struct replay_sample){
			.ran_ns = 200,
			.address = CODE_START + header.samples[i].at,
			.thread_pointer = header.options & 1,
			.stack_start = STACK_START - REPLAY_RED_ZONE_BYTES,
			.stack_size = header.options & 2 ? sizeof(stack) : 0,
			.stack = stack,
			.registers = header.options & 4 ? &registers : NULL
		};
		for (size_t r = 0; r < 16; r++)
			samples[i].general[r] =
				header.samples[i].general[r] + (r == 7 ? STACK_START : 0);
	}
	replay(replayer,
	       &(struct replay_request){ .samples = samples,
					 .memory = { read_page, &bytes },
					 .steps_max = STEPS_MAX,
					 .vdso = header.options & 32 ? samples[0].address + 64 : 0,
					 .stay_in_call = header.options & 64,
					 .describe_loop = header.options & 8,
					 .never_jump = header.options & 16 },
	       &result);
	check(&result);
	return 0;
}
