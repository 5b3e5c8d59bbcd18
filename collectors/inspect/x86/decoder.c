/* The decoder for x86-64 and 32-bit x86, on Zydis. Operands are what costs time to decode, so they
 * are decoded only for instructions outside the base instruction set. */
#include "collectors/inspect/x86/classes.h"
#include "collectors/inspect/x86/x87.h"

#include <vecmond/text.h>

#include <string.h>

#define MXCSR_DIVIDE_BY_ZERO 0x0004
#define MXCSR_OVERFLOW 0x0008
#define MXCSR_DAZ 0x0040
#define MXCSR_MASKS 0x1f80
#define MXCSR_ROUNDING_SHIFT 13
#define MXCSR_FTZ 0x8000
#define MXCSR_CONTROL 0xffc0

/* Longer numbers can be addresses, or a key that a JIT compiler has put into its code. */
#define HEX_DIGITS_SHOWN 4

struct decoding {
	ZydisDecoder decoder;
	ZydisDecoderContext context;
	ZydisDecodedInstruction decoded;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

static bool decode_opcode(const struct capture *capture, int at, bool minimal, struct decoding *d)
{
	const uint8_t *code = NULL;
	size_t size = code_at(capture, at, &code);

	if (capture->isa == ISA_X86_32)
		ZydisDecoderInit(&d->decoder, ZYDIS_MACHINE_MODE_LONG_COMPAT_32,
				 ZYDIS_STACK_WIDTH_32);
	else
		ZydisDecoderInit(&d->decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	ZydisDecoderEnableMode(&d->decoder, ZYDIS_DECODER_MODE_MINIMAL, minimal);
	return size > 0 && ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&d->decoder, &d->context,
								      code, size, &d->decoded));
}

static bool decode_operands(struct decoding *d)
{
	return d->decoded.operand_count == 0 ||
	       ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&d->decoder, &d->context, &d->decoded,
						       d->operands, d->decoded.operand_count));
}

static bool falls_through(ZydisMnemonic mnemonic)
{
	switch (mnemonic) {
	case ZYDIS_MNEMONIC_JMP:
	case ZYDIS_MNEMONIC_CALL:
	case ZYDIS_MNEMONIC_RET:
	case ZYDIS_MNEMONIC_INT3:
	case ZYDIS_MNEMONIC_HLT:
	case ZYDIS_MNEMONIC_UD0:
	case ZYDIS_MNEMONIC_UD1:
	case ZYDIS_MNEMONIC_UD2:
		return false;
	default:
		return true;
	}
}

static bool step(const struct capture *capture, int at, struct step *ret)
{
	struct decoding d;

	if (!decode_opcode(capture, at, true, &d))
		return false;
	*ret = (struct step){ .length = d.decoded.length,
			      .falls_through = falls_through(d.decoded.mnemonic),
			      .has_target = d.decoded.raw.imm[0].is_relative };
	if (ret->has_target)
		ret->target = at + d.decoded.length + d.decoded.raw.imm[0].value.s;
	return true;
}

static bool ends_window(const ZydisDecodedInstruction *decoded)
{
	switch (decoded->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
	case ZYDIS_CATEGORY_UNCOND_BR:
	case ZYDIS_CATEGORY_INTERRUPT:
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_SYSTEM:
	case ZYDIS_CATEGORY_SGX:
	case ZYDIS_CATEGORY_XSAVE:
		return true;
	default:
		/* These write registers that they do not name. */
		return decoded->meta.isa_set == ZYDIS_ISA_SET_FXSAVE ||
		       decoded->meta.isa_set == ZYDIS_ISA_SET_FXSAVE64 ||
		       decoded->mnemonic == ZYDIS_MNEMONIC_EMMS ||
		       decoded->mnemonic == ZYDIS_MNEMONIC_FEMMS ||
		       decoded->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER ||
		       decoded->mnemonic == ZYDIS_MNEMONIC_VZEROALL ||
		       !falls_through(decoded->mnemonic);
	}
}

/* The size of an operand's XMM, YMM or ZMM register, or 0 for any other operand. */
static unsigned vector_bytes(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return 0;
	switch (ZydisRegisterGetClass(operand->reg.value)) {
	case ZYDIS_REGCLASS_XMM:
		return 16;
	case ZYDIS_REGCLASS_YMM:
		return 32;
	case ZYDIS_REGCLASS_ZMM:
		return 64;
	default:
		return 0;
	}
}

/* Notes what the instruction writes. Returns the size of its widest vector register, or 0. */
static unsigned scan_registers(const struct decoding *d, struct instruction *instruction)
{
	unsigned widest = 0;

	for (size_t i = 0; i < d->decoded.operand_count; i++) {
		const ZydisDecodedOperand *operand = &d->operands[i];
		if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
			continue;

		ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);
		unsigned bytes = vector_bytes(operand);
		unsigned id = (uint8_t)ZydisRegisterGetId(operand->reg.value);

		widest = MAX(widest, class == ZYDIS_REGCLASS_MMX ? 8 : bytes);
		if (class == ZYDIS_REGCLASS_MMX)
			instruction->vectors_written |= X87_REGISTERS;
		if (!(operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
			continue;
		if (bytes)
			instruction->vectors_written |= UINT64_C(1) << id;
		if (class == ZYDIS_REGCLASS_MASK)
			instruction->masks_written |= 1U << id;
		instruction->dirties_upper |= bytes > 16 && id < 16;
	}
	return widest;
}

/* An operand in memory is as wide as the result. */
static struct lanes lanes_of(const struct decoding *d, size_t index, enum element element,
			     bool scalar)
{
	const ZydisDecodedOperand *operand = &d->operands[index];
	bool in_memory = operand->type == ZYDIS_OPERAND_TYPE_MEMORY;
	unsigned bytes = vector_bytes(in_memory ? &d->operands[0] : operand);

	if (bytes == 0 || element == ELEMENT_NONE)
		return (struct lanes){ .element = ELEMENT_NONE };
	return (struct lanes){ .element = element,
			       .vector = in_memory
						 ? VECTOR_MEMORY
						 : (uint8_t)ZydisRegisterGetId(operand->reg.value),
			       .size = scalar ? element_size(element) : bytes };
}

static bool is_masked(const ZydisDecodedInstruction *decoded)
{
	return decoded->avx.mask.reg >= ZYDIS_REGISTER_K1 &&
	       decoded->avx.mask.reg <= ZYDIS_REGISTER_K7;
}

static void find_copy(const struct decoding *d, struct x86_kind kind,
		      struct instruction *instruction)
{
	struct lanes to = lanes_of(d, 0, kind.element, kind.scalar);
	struct lanes from =
		lanes_of(d, d->decoded.operand_count_visible - 1U, kind.element, kind.scalar);

	instruction->broadcasts = kind.form == X86_BROADCAST;
	if (to.element == ELEMENT_NONE || is_masked(&d->decoded) ||
	    (instruction->broadcasts && from.vector != VECTOR_MEMORY))
		return;
	instruction->copied = from;
	instruction->copy_to = to.vector;
}

/* Zydis also calls an operand read when it only supplies the lanes above a scalar, or those that
 * are masked off. The true inputs are always the last ones written. */
static void find_lanes(const struct decoding *d, struct x86_kind kind,
		       struct instruction *instruction)
{
	size_t wanted = kind.form == X86_UNARY ? 1 : kind.form == X86_BINARY ? 2 : 3, found = 0;

	for (size_t i = d->decoded.operand_count_visible; i-- > 0 && found < wanted;) {
		if (d->operands[i].encoding == ZYDIS_OPERAND_ENCODING_MASK)
			continue;
		enum element element =
			kind.form == X86_BF16_DOT && i > 0 ? ELEMENT_BF16 : kind.element;
		instruction->sources[found++] = lanes_of(d, i, element, kind.scalar);
	}
	instruction->result = lanes_of(d, 0, kind.element, kind.scalar);
	instruction->ignores_denormals = kind.form == X86_BF16_DOT;
	instruction->broadcasts = d->decoded.avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID;

	if (is_masked(&d->decoded)) {
		instruction->mask = d->decoded.avx.mask.reg - ZYDIS_REGISTER_K0;
		instruction->bytes_per_bit = element_size(kind.element);
	}
}

static uint16_t pointer_of(const ZydisDecodedOperand *operand)
{
	ZydisRegister base = operand->mem.base, index = operand->mem.index;

	if (base == ZYDIS_REGISTER_RSP && index == ZYDIS_REGISTER_NONE)
		return 0;
	return (uint16_t)(1 + (base << 8) + index);
}

static bool has_same_sources(const struct decoding *d)
{
	size_t last = d->decoded.operand_count_visible - 1U;

	if (last > 0 && d->operands[last].type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		last--;
	return last > 0 && vector_bytes(&d->operands[last]) &&
	       vector_bytes(&d->operands[last - 1]) &&
	       d->operands[last].reg.value == d->operands[last - 1].reg.value;
}

/* These are what isnan(x) and x != x compile to. */
static bool tests_for_nan(const struct decoding *d)
{
	enum { UNORDERED = 3, NOT_EQUAL = 4, ORDERED = 7, PREDICATE_BITS = 0xf };
	const char *name = ZydisMnemonicGetString(d->decoded.mnemonic);
	unsigned predicate = d->decoded.raw.imm[0].value.u & PREDICATE_BITS;

	name += name[0] == 'v';
	if (text_after(name, "cmp"))
		return predicate == UNORDERED || predicate == ORDERED ||
		       (predicate == NOT_EQUAL && has_same_sources(d));
	return text_after(name, "fpclass") || (strstr(name, "comi") && has_same_sources(d));
}

static void find_uses(const struct decoding *d, struct x86_kind kind,
		      struct instruction *instruction)
{
	for (size_t i = 0; i < d->decoded.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &d->operands[i];

		if (kind.reads_last_only)
			instruction->vectors_read = 0;
		if (vector_bytes(operand) && operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			instruction->vectors_read |=
				UINT64_C(1) << (uint8_t)ZydisRegisterGetId(operand->reg.value);
		if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			instruction->pointer = pointer_of(operand);
			instruction->stores = operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
		}
	}
	/* A register is cleared by an xor with itself. */
	if (strstr(ZydisMnemonicGetString(d->decoded.mnemonic), "xor") && has_same_sources(d))
		instruction->vectors_read = 0;
	instruction->chooses = kind.chooses || is_masked(&d->decoded);
	instruction->tests_for_nan = kind.chooses && tests_for_nan(d);
}

/* Such as cvttsd2si eax, [rdi] and vfpclassps k1, [rdi], which name no vector register. */
static bool works_on_memory_alone(const ZydisDecodedInstruction *decoded)
{
	return decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_EVEX ||
	       decoded->meta.category == ZYDIS_CATEGORY_CONVERT;
}

static void describe_extension(const struct decoding *d, struct instruction *instruction)
{
	const ZydisDecodedInstruction *decoded = &d->decoded;
	unsigned bytes = scan_registers(d, instruction);

	if (decoded->meta.category == ZYDIS_CATEGORY_AMX_TILE) {
		instruction->class = CLASS_MATRIX;
	} else if (decoded->meta.category == ZYDIS_CATEGORY_KMASK) {
		instruction->class = CLASS_VECTOR_INT;
	} else if (bytes > 0 || works_on_memory_alone(decoded)) {
		struct x86_kind kind = x86_vector_kind(decoded);

		instruction->class = kind.class;
		/* The widest operand can be in memory, as in a narrowing conversion. */
		instruction->width =
			kind.scalar && bytes != 8
				? WIDTH_SCALAR
				: width_of_bytes(MAX(bytes, decoded->avx.vector_length / 8U));
		instruction->legacy_sse =
			bytes == 16 && decoded->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
		find_uses(d, kind, instruction);
		if (kind.form == X86_COPY || kind.form == X86_BROADCAST)
			find_copy(d, kind, instruction);
		else if (kind.form != X86_NOT_JUDGED)
			find_lanes(d, kind, instruction);
	}
}

static bool decode(const struct capture *capture, int at, struct instruction *ret)
{
	struct decoding d;

	if (!decode_opcode(capture, at, false, &d))
		return false;

	ZydisISAExt extension = d.decoded.meta.isa_ext;
	struct instruction instruction = { .length = d.decoded.length,
					   .class = CLASS_NON_VECTOR,
					   .ends_window = ends_window(&d.decoded) };

	if (extension == ZYDIS_ISA_EXT_X87 || d.decoded.meta.category == ZYDIS_CATEGORY_X87_ALU) {
		x87_describe(&d.decoded, &instruction);
	} else if (extension != ZYDIS_ISA_EXT_BASE && extension != ZYDIS_ISA_EXT_LONGMODE) {
		if (!decode_operands(&d))
			return false;
		describe_extension(&d, &instruction);
	}
	*ret = instruction;
	return true;
}

static void hide_long_numbers(char *text)
{
	while ((text = strstr(text, "0x"))) {
		size_t digits = strspn(text + 2, "0123456789abcdef");
		const char *rest = text + 2 + digits;

		if (digits > HEX_DIGITS_SHOWN)
			memmove(mempcpy(text, "...", 3), rest, strlen(rest) + 1);
		text += 2;
	}
}

static bool format(const struct capture *capture, int at, char *buffer, size_t size)
{
	ZydisFormatter formatter;
	struct decoding d;
	char text[256];

	if (!decode_opcode(capture, at, false, &d) || !decode_operands(&d))
		return false;
	ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	ZydisFormatterSetProperty(&formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, false);
	if (!ZYAN_SUCCESS(ZydisFormatterFormatInstruction(
		    &formatter, &d.decoded, d.operands, d.decoded.operand_count_visible, text,
		    sizeof(text), ZYDIS_RUNTIME_ADDRESS_NONE, NULL)))
		return false;
	hide_long_numbers(text);
	text_copy(buffer, size, text);
	return true;
}

static void read_mode(const struct vector_registers *registers, struct observation *observation)
{
	static const unsigned rounding[] = { 0, FP_MODE_ROUND_DOWN, FP_MODE_ROUND_UP,
					     FP_MODE_ROUND_TO_ZERO };
	uint32_t mxcsr = registers->control;

	observation->control = mxcsr & MXCSR_CONTROL;
	observation->overflowed = mxcsr & (MXCSR_OVERFLOW | MXCSR_DIVIDE_BY_ZERO);
	observation->mode = rounding[(mxcsr >> MXCSR_ROUNDING_SHIFT) & 3] |
			    (mxcsr & MXCSR_FTZ ? FP_MODE_FLUSH_TO_ZERO : 0) |
			    (mxcsr & MXCSR_DAZ ? FP_MODE_DENORMALS_ARE_ZERO : 0) |
			    (~mxcsr & MXCSR_MASKS ? FP_MODE_TRAPS : 0);
}

const struct decoder x86_decoder = {
	.alignment = 1,
	.run_up = 32,
	.step = step,
	.decode = decode,
	.format = format,
	.read_mode = read_mode,
};
