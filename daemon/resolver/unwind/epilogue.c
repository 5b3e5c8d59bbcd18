#include "daemon/resolver/unwind/epilogue.h"

#define ATTEMPTS_MAX 8
#define STEPS_MAX 16384
#define INSTRUCTION_BYTES_MAX 15

struct window {
	uint64_t start;
	size_t size;
	uint8_t bytes[1024];
};

struct word path_load(const struct path *path, struct word address)
{
	for (size_t i = 0; address.known && i < path->store_count; i++)
		if (path->stores[i].address == address.value)
			return path->stores[i].word;
	return stack_word(path->stack, address);
}

/* Registers are saved first, so what no longer fits is a local variable. */
void path_store(struct path *path, struct word address, struct word word)
{
	size_t i = 0;

	while (i < path->store_count && path->stores[i].address != address.value)
		i++;
	if (!address.known || i == PATH_STORES_MAX)
		return;
	path->stores[i].address = address.value;
	path->stores[i].word = word;
	path->store_count = MAX(path->store_count, i + 1);
}

/* Forwards first, which leaves loops, and the other way each time that it comes round again. */
void path_branch(struct path *path, uint64_t target)
{
	uint64_t address = path->machine.address;
	bool *turned = &path->turned[(address ^ address >> 12) % PATH_BRANCHES];

	if ((target > address) != *turned)
		path->machine.address = target;
	*turned = !*turned;
}

static uint32_t arm64_instruction(const uint8_t *code)
{
	uint32_t instruction;

	memcpy(&instruction, code, sizeof(instruction));
	return le32toh(instruction);
}

static enum step step(const struct unwinding *unwinding, struct path *path, struct window *window)
{
	uint64_t at = path->machine.address - window->start;

	if (at >= window->size || window->size - at < INSTRUCTION_BYTES_MAX) {
		window->start = path->machine.address;
		window->size = unwinding->code->read(unwinding->code->context, window->start,
						     window->bytes, sizeof(window->bytes));
		at = 0;
	}
#ifdef __x86_64__
	if (unwinding->isa == ISA_X86_64)
		return x86_step(path, window->bytes + at, window->size - at);
#endif
	if (unwinding->isa == ISA_ARM64 && window->size - at >= sizeof(uint32_t))
		return arm64_step(path, arm64_instruction(window->bytes + at));
	return STEP_LOST;
}

/* A path can end in a jump through a table or a call that never returns. The next then goes the
 * other way at its branches. */
bool epilogue_follow(struct unwinding *unwinding, struct machine *machine)
{
	struct path path = { .stack = unwinding->stack };
	struct window window = { 0 };

	/* The limit leaves effort for other ways out of a function that never returns. */
	for (int attempt = 0, steps = 0; attempt < ATTEMPTS_MAX; attempt++) {
		enum step result = STEP_ON;

		path.machine = *machine;
		path.store_count = 0;
		while (result == STEP_ON && steps++ < STEPS_MAX && unwinding->effort_left-- > 0)
			result = step(unwinding, &path, &window);
		if (result == STEP_RETURNED && is_return_address(unwinding, path.machine.address)) {
			*machine = path.machine;
			return true;
		}
	}
	return false;
}

/* call rel32, or call r/m64 with as many bytes as its ModRM and SIB ask for. */
static bool ends_in_x86_call(const uint8_t code[8])
{
	for (size_t length = 2; length < 8; length++) {
		const uint8_t *call = code + 8 - length;
		unsigned mode = call[1] >> 6, base = call[1] & 7, sib = mode != 3 && base == 4;

		if (sib && length > 2)
			base = call[2] & 7;

		unsigned displacement = mode == 1				? 1
					: mode == 2 || (mode == 0 && base == 5) ? 4
										: 0;
		if (call[0] == 0xff && (call[1] >> 3 & 7) == 2 && length == 2 + sib + displacement)
			return true;
	}
	return code[3] == 0xe8;
}

bool is_return_address(const struct unwinding *unwinding, uint64_t address)
{
	const struct code_source *source = unwinding->code;
	size_t size = unwinding->isa == ISA_ARM64 ? 4 : 8;
	uint8_t code[8];

	if (source->read(source->context, address - size, code, size) != size)
		return false;
	return unwinding->isa == ISA_ARM64 ? arm64_is_call(arm64_instruction(code))
					   : ends_in_x86_call(code);
}
