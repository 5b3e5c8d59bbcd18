/* The interpreter against this CPU, on random instructions with random registers. Whatever it
 * claims to know must be what the CPU got. */
#include "collectors/replay/x86/decode.h"
#include "collectors/replay/x86/machine.h"
#include "tests/unit/collectors/replay/x86/native.h"
#include "tests/unit/unit.h"

#define CANDIDATES 400000
#define FORMS_MAX 24 /* Of each mnemonic. */
#define SEQUENCES 30000
#define SEQUENCE_MAX 5
#define PLACE_DATA 15 /* R15. */
#define RFLAGS_STATUS 0x8c5

struct form {
	uint8_t bytes[ZYDIS_MAX_INSTRUCTION_LENGTH];
	struct op op;
	ZydisMnemonic mnemonic;
	uint32_t flags_read, flags_defined, flags_undefined;
};

static struct op_decoder decoder;
static struct machine machine;
static struct form forms[(ZYDIS_MNEMONIC_MAX_VALUE + 1) * FORMS_MAX];
static size_t form_count;
static uint64_t seed = 1;

static unsigned below(unsigned limit)
{
	return unit_random(&seed) % limit;
}

/* Prefixes and the opcode's map. A memory operand needs the bit that makes register 7 be R15. */
static size_t write_prefixes(uint8_t *bytes, bool in_memory, bool *ret_scaled)
{
	static const uint8_t legacy[] = { 0x66, 0x66, 0xf2, 0xf3 };
	unsigned encoding = below(3);
	unsigned map = below(4);
	uint8_t extensions = below(8) << 5 & (in_memory ? 0xc0 : 0xe0);
	uint8_t operands = below(256) | (below(2) ? 0x78 : 0);
	size_t size = 0;

	*ret_scaled = encoding == 2;
	if (encoding > 0) {
		bytes[0] = encoding == 1 ? 0xc4 : 0x62;
		bytes[1] = extensions | (map ?: 1) | (encoding == 2 ? below(2) << 4 : 0);
		bytes[2] = operands | (encoding == 2 ? 4 : 0);
		bytes[3] = (below(256) | (below(4) ? 8 : 0)) & (below(3) ? 0xef : 0xff) &
			   (below(3) ? 0xff : 0x78);
		return 2 + encoding;
	}
	if (below(3))
		bytes[size++] = legacy[below(4)];
	if (in_memory || below(2))
		bytes[size++] = 0x40 | below(16) | in_memory;
	if (map > 0)
		bytes[size++] = 0x0f;
	if (map > 1)
		bytes[size++] = map == 2 ? 0x38 : 0x3a;
	return size;
}

static void write_candidate(uint8_t *bytes)
{
	bool in_memory = below(3) == 0;
	bool scaled;

	for (size_t i = 0; i < ZYDIS_MAX_INSTRUCTION_LENGTH; i++)
		bytes[i] = below(2) ? below(256) : below(20);

	size_t at = write_prefixes(bytes, in_memory, &scaled);

	bytes[at] = below(256);
	bytes[at + 1] = in_memory ? 0x47 | below(8) << 3 : 0xc0 | below(64);
	if (in_memory)
		bytes[at + 2] = below(4) * (scaled ? 1 : 16);
}

static bool stays_in_bounds(const struct op *op)
{
	if (op->kind == OP_NOTHING || op->kind == OP_PAUSE || op->kind == OP_COPY_STRING ||
	    op->kind == OP_FILL_STRING ||
	    (op->kind == OP_UNKNOWN && (!op->is_vector || (op->bytes && !op->access))))
		return false;
	if (op_uses_memory(op) &&
	    (op->base != PLACE_DATA || op->index != PLACE_ZERO || op->segment != PLACE_ZERO ||
	     (uint64_t)op->displacement > NATIVE_DATA_BYTES - VECTOR_BYTES))
		return false;
	return !(op->generals_written >> PLACE_DATA) && op->base != PLACE_RSP &&
	       op->index != PLACE_RSP &&
	       !((op->generals_read | op->generals_written) >> PLACE_RSP & 1);
}

static void note_flags(const ZydisDecodedInstruction *instruction, struct form *form)
{
	const ZydisAccessedFlags *flags = instruction->cpu_flags;

	form->flags_read = flags->tested;
	form->flags_defined = flags->modified | flags->set_0 | flags->set_1;
	form->flags_undefined = flags->undefined;
	/* A count of 0 leaves the flags, and one beyond the size leaves the carry undefined. */
	if (instruction->meta.category == ZYDIS_CATEGORY_SHIFT ||
	    instruction->meta.category == ZYDIS_CATEGORY_ROTATE) {
		form->flags_defined = 0;
		form->flags_undefined |=
			ZYDIS_CPUFLAG_OF | (form->op.size < 4 ? ZYDIS_CPUFLAG_CF : 0);
	}
}

/* Also instructions that the interpreter does not know, which must spoil all that they write. MMX
 * is left out, as it would leave the x87 unusable. */
static void collect_forms(void)
{
	static uint8_t counts[ZYDIS_MNEMONIC_MAX_VALUE + 1];

	op_decoder_init(&decoder);
	for (int i = 0; i < CANDIDATES; i++) {
		struct form *form = &forms[form_count];
		ZydisDecodedInstruction instruction;

		write_candidate(form->bytes);
		if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder.zydis, NULL, form->bytes,
							      sizeof(form->bytes), &instruction)) ||
		    counts[instruction.mnemonic] == FORMS_MAX ||
		    op_decode(&decoder, form->bytes, sizeof(form->bytes), 0, &form->op).ending !=
			    ENDS_NEXT ||
		    !stays_in_bounds(&form->op) ||
		    instruction.attributes & ZYDIS_ATTRIB_FPU_STATE_CW)
			continue;
		form->mnemonic = instruction.mnemonic;
		form->op.action = form->op.kind;
		form->op.stride = 1;
		note_flags(&instruction, form);
		counts[instruction.mnemonic]++;
		form_count++;
	}
}

/* Small numbers make operands equal, and shifts and indexes valid, often enough. */
static uint64_t random_word(void)
{
	union {
		uint64_t bits;
		double wide;
		float narrow[2];
	} word = { unit_random(&seed) };
	unsigned kind = word.bits % 7;

	word.bits = unit_random(&seed);
	if (kind == 0)
		word.bits = (int8_t)word.bits / 32;
	else if (kind == 1)
		word.bits &= UINT64_C(0x0000000f0000001f);
	else if (kind == 2 || kind == 3)
		word.wide = (int8_t)word.bits / (kind == 2 ? 4.0 : 7.0);
	else if (kind == 4)
		for (int i = 0; i < 2; i++)
			word.narrow[i] = (float)below(41) / 2 - 10;
	return word.bits;
}

static void start_machine(const struct native_state *state)
{
	static const uint8_t places[] = { 0, 2, 1, 3, 6, 7, 5, 4, 8, 9, 10, 11, 12, 13, 14, 15 };
	struct vector_registers registers = { 0 };
	struct replay_sample sample = { .flags = state->flags,
					.stack_start = (uintptr_t)state->data,
					.stack_size = sizeof(state->data),
					.stack = state->data,
					.registers = &registers };

	for (size_t i = 0; i < ARRAY_LEN(places); i++)
		sample.general[i] = state->generals[places[i]];
	native_sizes(&registers);
	memcpy(registers.vectors, state->vectors, sizeof(state->vectors));
	memcpy(registers.masks, state->masks, sizeof(state->masks));
	machine_rewind(&machine, &sample, NULL);
}

static bool bytes_agree(const uint8_t *bytes, const uint8_t *doubts, const uint8_t *real,
			size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (!doubts[i] && bytes[i] != real[i])
			return false;
	return true;
}

static bool flags_agree(uint64_t real, uint32_t undefined)
{
	/* The flags' bits in RFLAGS, by the number of the condition that tests each. */
	static const uint32_t bits[] = { [0] = 0x800, [2] = 1, [4] = 0x40, [8] = 0x80, [10] = 4 };

	for (size_t condition = 0; condition < ARRAY_LEN(bits); condition++) {
		struct value holds = flags_test(&machine.flags, condition);

		if (bits[condition] & ~undefined && !holds.doubt &&
		    holds.bits != !!(real & bits[condition]))
			return false;
	}
	return true;
}

/* What the machine has wrong, or NULL. */
static const char *difference(const struct native_state *real, uint32_t undefined_flags)
{
	struct vector_registers sizes;
	uint8_t bytes[NATIVE_DATA_BYTES];
	uint8_t doubts[NATIVE_DATA_BYTES];

	native_sizes(&sizes);
	for (unsigned i = 0; i < GENERAL_COUNT; i++)
		if ((!machine.doubts[i][1] && machine.integers[i] != real->generals[i]) ||
		    (!machine.doubts[i][0] && (uint8_t)(machine.integers[i] ^ real->generals[i])))
			return "a general register";
	for (unsigned i = 0; i < sizes.vector_count; i++)
		if (!bytes_agree(machine.vectors[i].bytes, machine.vectors[i].doubts,
				 real->vectors[i], sizes.vector_bytes))
			return "a vector";
	for (unsigned i = 0; i < sizes.mask_count; i++)
		if (!machine.masks[i].doubt && machine.masks[i].bits != real->masks[i])
			return "a mask";
	memory_read(&machine.memory, (uintptr_t)real->data, sizeof(bytes), bytes, doubts);
	if (!bytes_agree(bytes, doubts, real->data, sizeof(bytes)))
		return "memory";
	return flags_agree(real->flags, undefined_flags) ? NULL : "a flag";
}

static bool knows_result(const struct op *op)
{
	if (is_vector_place(op->to))
		return !machine.vectors[op->to - PLACE_VECTOR].doubts[0];
	return !(op->to >= PLACE_MASK ? machine.masks[op->to - PLACE_MASK].doubt
				      : machine.doubts[op->to][0]);
}

static void fail_for(const struct form *const sequence[], size_t count, const char *what)
{
	for (size_t i = 0; i < count; i++) {
		ZydisDisassembledInstruction text;

		ZydisDisassembleIntel(ZYDIS_MACHINE_MODE_LONG_64, 0, sequence[i]->bytes,
				      sequence[i]->op.length, &text);
		fprintf(stderr, "%s\n", text.text);
	}
	ck_abort_msg("%s differs after the instructions above", what);
}

/* Returns false if the sequence cannot be judged. */
static bool check_sequence(const struct form *const sequence[], size_t count)
{
	static struct native_state state;
	uint8_t code[SEQUENCE_MAX * ZYDIS_MAX_INSTRUCTION_LENGTH];
	struct op ops[SEQUENCE_MAX];
	uint32_t undefined = 0;
	size_t size = 0;

	for (size_t i = 0; i < count; i++) {
		if (sequence[i]->flags_read & undefined)
			return false;
		undefined =
			(undefined & ~sequence[i]->flags_defined) | sequence[i]->flags_undefined;
		ops[i] = sequence[i]->op;
		memcpy(code + size, sequence[i]->bytes, ops[i].length);
		size += ops[i].length;
	}
	for (size_t at = 0; at < sizeof(state); at += sizeof(uint64_t))
		memcpy((uint8_t *)&state + at, &(uint64_t){ random_word() }, sizeof(uint64_t));
	state.flags = unit_random(&seed) & RFLAGS_STATUS;
	state.generals[PLACE_DATA] = (uintptr_t)state.data;

	start_machine(&state);
	if (!native_run(code, size, &state))
		return false;
	machine_run(&machine, ops, ops + count);

	const char *what = difference(&state, undefined);

	if (what)
		fail_for(sequence, count, what);
	return true;
}

static bool never_read(void *context, uint64_t address, uint8_t *page)
{
	(void)context, (void)address, (void)page;
	return false;
}

START_TEST(the_interpreter_agrees_with_this_cpu)
{
	size_t runnable = 0;
	size_t claimed = 0;
	size_t known = 0;

	memory_open(&machine.memory, &(struct replay_memory){ .read_page = never_read });
	collect_forms();
	for (size_t i = 0; i < form_count; i++) {
		if (!check_sequence((const struct form *[]){ &forms[i] }, 1))
			continue;
		claimed += forms[i].op.kind != OP_UNKNOWN;
		known += forms[i].op.kind != OP_UNKNOWN && knows_result(&forms[i].op);
		forms[runnable++] = forms[i];
	}
	/* Doubting everything would also agree. What is left is NaNs and approximations. */
	ck_assert_uint_gt(claimed, 2000);
	ck_assert_uint_gt(known, claimed * 9 / 10);

	for (int i = 0; i < SEQUENCES; i++) {
		const struct form *sequence[SEQUENCE_MAX];
		size_t count = 1 + below(SEQUENCE_MAX);

		for (size_t at = 0; at < count; at++)
			sequence[at] = &forms[below(runnable)];
		check_sequence(sequence, count);
	}
}
END_TEST

UNIT_SUITE("replay-cpu", the_interpreter_agrees_with_this_cpu)
