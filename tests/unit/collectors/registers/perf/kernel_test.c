/* The decoder against the running kernel's own records. */
#include "tests/unit/unit.h"

#include "collectors/registers/perf/event.h"
#include "collectors/registers/perf/mask.h"
#include "collectors/registers/perf/sample.h"

#include <errno.h>
#include <sched.h>
#include <sys/ioctl.h>

#define COMBINATIONS 300
#define ATTEMPTS_MAX 3000
#define PERIOD_NS 100000
#define CANARY 0x5ca1ab1e0ddba115
#define STACK_BYTES 256

/* Software events have no branch stack and no AUX area. */
#define FIELDS (((UINT64_C(1) << 25) - 1) & ~(PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_AUX))

/* spin() keeps the canary in one register. */
void spin(uint64_t canary, uint64_t turns);
extern const char spin_end[];
#ifdef __x86_64__
#define VALID_REGISTERS 0xff0fff
#define CANARY_REGISTER 5
#define IP_REGISTER 8
__asm__(".text\nspin: dec %rsi\njnz spin\nret\nspin_end:");
#else
#define VALID_REGISTERS 0x1ffffffff
#define CANARY_REGISTER 0
#define IP_REGISTER 32
__asm__(".text\n.balign 4\nspin: subs x1, x1, 1\nb.ne spin\nret\nspin_end:");
#endif

struct known {
	const struct perf_event_attr *attr;
	uint64_t id;
	uint64_t began_ns;
	int cpu;
};

static struct sample_request random_request(uint64_t *seed)
{
	struct sample_request request = sample_request_make(PLAN_CLOCK, SIMD_NONE, PERIOD_NS);
	struct perf_event_attr *attr = &request.attr;

	attr->exclude_kernel = 1;
	attr->sample_type = unit_random(seed) & FIELDS;
	if (attr->sample_type & PERF_SAMPLE_WEIGHT)
		attr->sample_type &= ~PERF_SAMPLE_WEIGHT_STRUCT;
	if (geteuid() != 0)
		attr->sample_type &= ~PERF_SAMPLE_PHYS_ADDR;
	attr->read_format = unit_random(seed) % 32;
	attr->sample_regs_user = (unit_random(seed) & VALID_REGISTERS) | 2;
	attr->sample_regs_intr = (unit_random(seed) & VALID_REGISTERS) | 4;
	attr->sample_stack_user = STACK_BYTES;
	return request;
}

static bool in_spin(uint64_t address)
{
	return address >= (uintptr_t)spin && address < (uintptr_t)spin_end;
}

static bool regs_in_spin(const struct sample_regs *regs)
{
	uint64_t value;

	return (!sample_regs_get(regs, IP_REGISTER, &value) || in_spin(value)) &&
	       (!sample_regs_get(regs, CANARY_REGISTER, &value) || value == CANARY);
}

/* A few samples fall outside spin(), and the next one is tried then. */
static bool shows_spin(const struct sample *sample)
{
	return (!sample->ip || in_spin(sample->ip)) && regs_in_spin(&sample->user) &&
	       regs_in_spin(&sample->intr) &&
	       (sample->callchain.count < 2 || in_spin(sample->callchain.at[1]));
}

#define EXPECT(field, truth)                                                                       \
	ck_assert_msg(!(known->attr->sample_type & PERF_SAMPLE_##field) || (truth),                \
		      #field " is wrong for sample_type %#llx", known->attr->sample_type)

static void check_values(const struct known *known, const struct sample *sample)
{
	const struct perf_event_attr *attr = known->attr;

	EXPECT(IDENTIFIER, sample->identifier == known->id);
	EXPECT(IP, in_spin(sample->ip));
	EXPECT(TID, sample->pid == (uint32_t)getpid() && sample->tid == (uint32_t)gettid());
	EXPECT(TIME, sample->time > known->began_ns && sample->time < clock_ns(CLOCK_MONOTONIC));
	EXPECT(ADDR, sample->addr == 0);
	EXPECT(ID, sample->id == known->id);
	EXPECT(STREAM_ID, sample->stream_id == known->id);
	EXPECT(CPU, sample->cpu == (uint32_t)known->cpu);
	/* Newer kernels add the periods that a late timer has missed. */
	EXPECT(PERIOD, sample->period > 0 && sample->period % PERIOD_NS == 0);
	EXPECT(READ, attr->read_format & PERF_FORMAT_GROUP ? sample->read.at[0] == 1
							   : sample->read.at[0] > PERIOD_NS / 2);
	EXPECT(CALLCHAIN, sample->callchain.at[0] == PERF_CONTEXT_USER);
	EXPECT(RAW, sample->raw_size == 4);
	EXPECT(REGS_USER, sample->user.abi == PERF_SAMPLE_REGS_ABI_64 &&
				  sample->user.general.count == mask_count(attr->sample_regs_user));
	EXPECT(STACK_USER,
	       sample->stack.count * 8 == STACK_BYTES && sample->stack_used == STACK_BYTES);
	EXPECT(DATA_SRC, sample->data_src & PERF_MEM_OP_NA);
	EXPECT(REGS_INTR, sample->intr.abi == PERF_SAMPLE_REGS_ABI_64 &&
				  sample->intr.general.count == mask_count(attr->sample_regs_intr));
	EXPECT(CGROUP, sample->cgroup != 0);
	EXPECT(CODE_PAGE_SIZE,
	       sample->code_page_size >= 4096 && mask_count(sample->code_page_size) == 1);
}

static void check_event(const struct sample_request *request, struct sampling_event *event,
			struct known *known)
{
	static uint64_t record[RECORD_WORDS_MAX];
	struct sample sample;

	ck_assert_int_eq(ioctl(event->fd, PERF_EVENT_IOC_ID, &known->id), 0);
	for (int samples = 0; samples < 100; samples++) {
		int size;

		while ((size = ring_next_sample(&event->ring, record)) == 0)
			spin(CANARY, 100000);
		ck_assert_int_gt(size, 0);
		ck_assert_msg(sample_decode(request, record, size, &sample) == 0,
			      "sample_type %#llx does not decode", request->attr.sample_type);
		if (shows_spin(&sample)) {
			check_values(known, &sample);
			return;
		}
	}
	ck_abort_msg("no sample of type %#llx shows the loop", request->attr.sample_type);
}

START_TEST(random_sample_types_decode_exactly_with_known_values)
{
	struct known known = { .cpu = sched_getcpu() };
	uint64_t seed = 5;
	int decoded = 0;
	cpu_set_t one;

	CPU_ZERO(&one);
	CPU_SET(known.cpu, &one);
	ck_assert_int_eq(sched_setaffinity(0, sizeof(one), &one), 0);
	for (int i = 0; i < ATTEMPTS_MAX; i++) {
		CLEANUP(sampling_event_freep) struct sampling_event *event = NULL;
		struct sample_request request = random_request(&seed);

		known.attr = &request.attr;
		known.began_ns = clock_ns(CLOCK_MONOTONIC);

		int r = sampling_event_open(&kernel_sampling_ops, &request, -1, &event);
		if (r == -EACCES || r == -EPERM || r == -ENOSYS) {
			unit_skip("perf_event_open() is not allowed");
			return;
		}
		if (r == -EINVAL) /* An older kernel lacks one of the flags. */
			continue;
		ck_assert_int_eq(r, 0);
		check_event(&request, event, &known);
		if (++decoded == COMBINATIONS)
			return;
	}
	ck_abort_msg("the kernel took only %d combinations", decoded);
}
END_TEST

UNIT_SUITE("perf_kernel", random_sample_types_decode_exactly_with_known_values)
