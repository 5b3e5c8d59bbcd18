/* The small decoders of a tick, held against the real ones on random code. */
#include "collectors/registers/task/near_arithmetic.h"
#include "tests/unit/unit.h"

#include <vecmond/inspect.h>

#include <Zydis/Zydis.h>

#define ADDRESS 0x7f0000001000
#define ROUNDS 400000

/* Random bytes, with an opening that makes a vector instruction likely. */
static void make_code(uint64_t *seed, uint8_t *code, size_t size)
{
	static const char *const openings[] = { "",	    "\x48",	    "\x0f",
						"\x66\x0f", "\xf2\x45\x0f", "\xf3\x0f",
						"\xc5",	    "\xc4",	    "\x62" };
	const char *opening = openings[unit_random(seed) % ARRAY_LEN(openings)];

	for (size_t i = 0; i < size; i++)
		code[i] = (uint8_t)unit_random(seed);
	for (size_t i = 0; opening[i]; i++)
		code[i] = (uint8_t)opening[i];
	if (code[0] == 0xc4 || code[0] == 0x62)
		code[1] = (code[1] & (code[0] == 0x62 ? 0xf0 : 0xe0)) | (1 + code[size - 1] % 2);
	if (code[0] == 0x62)
		code[2] |= 4; /* Without this bit it is an instruction of the first Xeon Phi. */
}

static void check_operand(const struct operand_walk *walk, const ZydisDecodedInstruction *decoded,
			  const ZydisDecodedOperand *operand)
{
	static ZydisRegisterContext context;
	bool written = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
	const char *name = ZydisMnemonicGetString(decoded->mnemonic);
	ZyanU64 address;

	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER && written) {
		ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64,
								       operand->reg.value);

		ck_assert_msg(operand->reg.value != ZYDIS_REGISTER_RIP, "%s branches", name);
		if (ZydisRegisterGetClass(whole) == ZYDIS_REGCLASS_GPR64)
			ck_assert_msg(walk->stale >> ZydisRegisterGetId(whole) & 1, "%s writes",
				      name);
	}
	if (operand->type != ZYDIS_OPERAND_TYPE_MEMORY)
		return;
	ck_assert_msg(!written, "%s stores", name);
	if (walk->found_size == 0)
		return;
	for (int i = 0; i < 16; i++)
		context.values[ZYDIS_REGISTER_RAX + i] = walk->general[i];
	ZydisCalcAbsoluteAddressEx(decoded, operand, ADDRESS, &context, &address);
	ck_assert_msg(walk->found_address == address && walk->found_size == operand->size / 8U,
		      "%s reads %u bytes, or elsewhere", name, operand->size / 8U);
}

START_TEST(every_step_agrees_with_zydis)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;
	__u64 general[16];
	uint64_t seed = 14;
	unsigned found = 0;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	for (size_t i = 0; i < ARRAY_LEN(general); i++)
		general[i] = unit_random(&seed);
	for (unsigned round = 0; round < ROUNDS; round++) {
		struct operand_walk walk = { 0 };

		make_code(&seed, walk.code, ZYDIS_MAX_INSTRUCTION_LENGTH);
		operand_walk_begin(&walk, general, ADDRESS, WALK_CODE_BYTES);
		if (!operand_walk_step(&walk) ||
		    !ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, walk.code, WALK_CODE_BYTES,
							 &decoded, operands)) ||
		    decoded.encoding == ZYDIS_INSTRUCTION_ENCODING_MVEX)
			continue;
		ck_assert_uint_eq(walk.position, decoded.length);
		for (size_t i = 0; i < decoded.operand_count; i++)
			check_operand(&walk, &decoded, &operands[i]);
		found += walk.found_size > 0;
	}
	ck_assert_uint_gt(found, ROUNDS / 100);
}
END_TEST

START_TEST(address_from_a_register_that_has_changed_is_not_trusted)
{
	/* add rax, 8; addsd xmm0, [rax]; addsd xmm0, [rdx]; movsd [rdx], xmm0 */
	struct operand_walk walk = { .code = { 0x48, 0x83, 0xc0, 8, 0xf2, 0x0f, 0x58, 0x00, 0xf2,
					       0x0f, 0x58, 0x02, 0xf2, 0x0f, 0x11, 0x02 } };

	operand_walk_begin(&walk, (__u64[16]){ 100, 200 }, ADDRESS, WALK_CODE_BYTES);
	ck_assert(operand_walk_step(&walk) && operand_walk_step(&walk) && walk.found_size == 0);
	ck_assert(operand_walk_step(&walk) && walk.found_at == 8 && walk.found_address == 200);
	ck_assert(!operand_walk_step(&walk));
}
END_TEST

/* x87 is left out, as it is looked for only without the prefixes that random code gives it. */
static void check_nearness(enum isa isa, bool (*is_near)(const volatile __u8 *code))
{
	static const struct vector_registers registers = {
		.masks = { [0 ... CAPTURE_MASKS - 1] = UINT64_MAX },
		.vector_count = CAPTURE_VECTORS,
		.vector_bytes = CAPTURE_VECTOR_BYTES,
		.mask_count = CAPTURE_MASKS,
	};
	struct capture capture = { .isa = isa, .registers = &registers };
	uint8_t *code = capture.code.bytes + CAPTURE_CODE_BEFORE;
	unsigned eligible = 0;
	uint64_t seed = 15;

	capture.code.after = isa == ISA_ARM64 ? 4 : 7;
	for (unsigned round = 0; round < ROUNDS / 4; round++) {
		struct observation seen;
		char text[80];

		make_code(&seed, code, capture.code.after);
		inspect(&capture, &seen);
		if (seen.lanes > 0 && seen.class < CLASS_FP_OTHER) {
			eligible++;
			inspect_format(&capture, 0, text, sizeof(text));
			ck_assert_msg(is_near(code), "%s is passed over", text);
		}
	}
	ck_assert_uint_gt(eligible, 200);
}

START_TEST(arithmetic_that_can_be_judged_is_near)
{
	check_nearness(ISA_ARM64, arm64_near_arithmetic);
	check_nearness(ISA_X86_64, x86_near_arithmetic);
}
END_TEST

UNIT_SUITE("x86_operands", every_step_agrees_with_zydis,
	   address_from_a_register_that_has_changed_is_not_trusted,
	   arithmetic_that_can_be_judged_is_near)
