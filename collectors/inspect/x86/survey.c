#include "collectors/inspect/survey.h"

#include "collectors/inspect/x86/classes.h"

#include <string.h>

/* Without optimisation, two in five instructions load or store a variable. */
#define INSTRUCTIONS_PER_SLOT 5
#define SLOTS_MIN 3

static bool decode_at(const struct capture *capture, int at, ZydisDecodedInstruction *ret,
		      ZydisDecodedOperand *ret_operands)
{
	bool is_64 = capture->isa == ISA_X86_64;
	const uint8_t *code = NULL;
	size_t size = code_at(capture, at, &code);
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder,
			 is_64 ? ZYDIS_MACHINE_MODE_LONG_64 : ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
			 is_64 ? ZYDIS_STACK_WIDTH_64 : ZYDIS_STACK_WIDTH_32);
	return size > 0 &&
	       ZYAN_SUCCESS(
		       ret_operands
			       ? ZydisDecoderDecodeFull(&decoder, code, size, ret, ret_operands)
			       : ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, ret));
}

static unsigned traits_of(const ZydisDecodedInstruction *decoded)
{
	if (decoded->mnemonic == ZYDIS_MNEMONIC_PAUSE)
		return 1U << CODE_PAUSES;
	if (decoded->meta.isa_ext == ZYDIS_ISA_EXT_X87)
		return 1U << CODE_X87;
	if (decoded->meta.isa_ext == ZYDIS_ISA_EXT_BASE)
		return 0;

	struct x86_kind kind = x86_vector_kind(decoded);
	enum width width = kind.scalar ? WIDTH_SCALAR
				       : width_of_bytes(MAX(decoded->avx.vector_length / 8U, 16));
	unsigned traits = kind.element ? arithmetic_traits(kind.class, width, kind.element) : 0;

	return traits && decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY
		       ? traits | 1U << CODE_SSE
		       : traits;
}

bool x86_glance(const struct capture *capture, int at, struct glance *ret)
{
	ZydisDecodedInstruction decoded;

	if (!decode_at(capture, at, &decoded, NULL))
		return false;

	ZydisInstructionCategory category = decoded.meta.category;
	*ret = (struct glance){ .next = at + decoded.length,
				.leaves = category == ZYDIS_CATEGORY_UNCOND_BR ||
					  category == ZYDIS_CATEGORY_CALL ||
					  category == ZYDIS_CATEGORY_RET,
				.traits = traits_of(&decoded) };
	if (category == ZYDIS_CATEGORY_COND_BR && decoded.raw.imm[0].value.s < 0)
		ret->next += (int)MAX(decoded.raw.imm[0].value.s, -CAPTURE_CODE_BEFORE * 2);
	return true;
}

static bool is_upper_register(ZydisRegister reg)
{
	ZydisRegister whole = ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, reg);

	return (whole >= ZYDIS_REGISTER_R8 && whole <= ZYDIS_REGISTER_R15) ||
	       (whole >= ZYDIS_REGISTER_ZMM8 && whole <= ZYDIS_REGISTER_ZMM31);
}

/* Optimised code keeps values in its frame too, but only when it has run out of registers. */
static bool is_unoptimised(const struct capture *capture, int at)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	unsigned count = 0, slots = 0;

	for (; decode_at(capture, at, &decoded, operands); at += decoded.length) {
		for (size_t i = 0; i < decoded.operand_count_visible; i++) {
			const ZydisDecodedOperand *operand = &operands[i];
			bool in_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;

			if (in_memory ? is_upper_register(operand->mem.base)
				      : operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
						is_upper_register(operand->reg.value))
				return false;
			slots += in_memory && operand->mem.base == ZYDIS_REGISTER_RBP &&
				 operand->mem.disp.value < 0;
		}
		if (++count > (slots + 2) * INSTRUCTIONS_PER_SLOT)
			return false;
	}
	return slots >= SLOTS_MIN && slots * INSTRUCTIONS_PER_SLOT >= count;
}

unsigned x86_habits(const struct capture *capture, int at)
{
	static const uint8_t yield_call[] = {
		0xb8, 24, 0, 0, 0, 0x0f, 0x05
	}; /* eax = 24; syscall */
	const uint8_t *code = NULL;

	if (capture->isa != ISA_X86_64)
		return 0;
	if (code_at(capture, -(int)sizeof(yield_call), &code) >= sizeof(yield_call) &&
	    memcmp(code, yield_call, sizeof(yield_call)) == 0)
		return 1U << CODE_YIELDS;
	return (unsigned)is_unoptimised(capture, at) << CODE_UNOPTIMISED;
}
