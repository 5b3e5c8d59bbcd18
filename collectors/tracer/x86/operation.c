#include "collectors/tracer/x86/operation.h"

#include "collectors/tracer/x86/fpu.h"

#include <vecmond/text.h>

#include <Zydis/Zydis.h>
#include <string.h>

#define SOURCES_MAX 3

static const struct family {
	const char *stem;
	unsigned sources;
	bool across; /* A result has its operands in other lanes too. */
	const char *invalid;
	const char *invalid_of_zeros; /* If an operand is 0. */
	const char *overflow;
} families[] = {
	{ "add", 2, false, "Inf - Inf", NULL, "overflow in an addition" },
	{ "sub", 2, false, "Inf - Inf", NULL, "overflow in a subtraction" },
	{ "hadd", 2, true, "Inf - Inf", NULL, "overflow in an addition" },
	{ "hsub", 2, true, "Inf - Inf", NULL, "overflow in a subtraction" },
	{ "mul", 2, false, "0 * Inf", NULL, "overflow in a multiplication" },
	{ "scalef", 2, false, "0 * Inf", NULL, "overflow in a multiplication" },
	{ "div", 2, false, "Inf / Inf", "0 / 0", "overflow in a division" },
	{ "sqrt", 1, false, "square root of a negative number", NULL, NULL },
	{ "fm", 3, false, "Inf - Inf", "0 * Inf", "overflow in a multiply-add" },
	{ "fnm", 3, false, "Inf - Inf", "0 * Inf", "overflow in a multiply-add" },
	{ "dpp", 2, true, "Inf - Inf", NULL, "overflow in a dot product" },
	{ "cvt", 1, false, NULL, NULL, "overflow in a conversion" },
};

struct operand {
	const uint8_t *bytes; /* NULL if they are unknown, or no floating-point numbers. */
	unsigned lane_bytes;
	unsigned lanes;
};

struct operation {
	const struct family *family;
	struct operand result;
	struct operand sources[SOURCES_MAX]; /* The last first. */
	uint64_t active;
};

/* What is among some values. */
struct contents {
	bool nan;
	bool zero; /* Or a denormal, which the mode may take for one. */
	unsigned infinities;
};

static const struct family *find_family(ZydisMnemonic mnemonic)
{
	const char *name = ZydisMnemonicGetString(mnemonic);

	for (size_t i = 0; i < ARRAY_LEN(families); i++)
		if (text_after(text_after(name, "v") ?: name, families[i].stem))
			return &families[i];
	return NULL;
}

static bool is_scalar(ZydisMnemonic mnemonic)
{
	const char *name = ZydisMnemonicGetString(mnemonic);

	return name[strlen(name) - 2] == 's';
}

static struct operand find_operand(const ZydisDecodedOperand *operand,
				   const struct vector_registers *registers,
				   const struct memory_operands *memory)
{
	struct operand found = { .lane_bytes = operand->element_size / 8U,
				 .lanes = operand->element_count };

	if (operand->element_type != ZYDIS_ELEMENT_TYPE_FLOAT16 &&
	    operand->element_type != ZYDIS_ELEMENT_TYPE_FLOAT32 &&
	    operand->element_type != ZYDIS_ELEMENT_TYPE_FLOAT64)
		return found;
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
		found.bytes = registers->vectors[ZydisRegisterGetId(operand->reg.value) & 31];
	else if (memory && memory->count > 0 && memory->each[0].at == 0)
		found.bytes = memory->each[0].bytes;
	return found;
}

static void look_at(const struct operand *operand, unsigned lane, struct contents *contents)
{
	unsigned size = operand->lane_bytes, fraction_bits = size == 8 ? 52 : size == 4 ? 23 : 10;
	uint64_t bits = 0;

	if (!operand->bytes || operand->lanes == 0)
		return;
	/* An operand that is broadcast has one lane. */
	memcpy(&bits, operand->bytes + (size_t)(lane % operand->lanes) * size, size);

	uint64_t sign = UINT64_C(1) << (8 * size - 1), magnitude = bits & ~sign;
	uint64_t infinity = (sign - 1) >> fraction_bits << fraction_bits;

	contents->nan |= magnitude > infinity;
	contents->zero |= magnitude >> fraction_bits == 0;
	if (magnitude == infinity)
		contents->infinities |= 1U << (size / 4 * 2 + (bits != magnitude));
}

static struct contents sources_of(const struct operation *operation, unsigned lane)
{
	struct contents contents = { 0 };

	for (const struct operand *source = operation->sources;
	     source < operation->sources + operation->family->sources; source++) {
		look_at(source, lane, &contents);
		for (unsigned other = 0; operation->family->across && other < source->lanes;
		     other++)
			look_at(source, other, &contents);
	}
	return contents;
}

static void note(struct newborn *newborn, const char *words, unsigned infinities)
{
	if (newborn->lanes++ == 0)
		newborn->operation = words;
	newborn->infinities |= infinities;
}

static void judge_lane(const struct operation *operation, unsigned lane, uint32_t flags,
		       struct offspring *offspring)
{
	const struct family *family = operation->family;
	struct contents given = sources_of(operation, lane), made = { 0 }, last = { 0 };

	look_at(&operation->result, lane, &made);
	look_at(&operation->sources[0], lane, &last);
	if (given.nan)
		return;
	if (made.nan && flags & FLAG_INVALID && family->invalid) {
		bool of_zeros = given.zero && family->invalid_of_zeros;

		note(&offspring->each[BIRTH_NAN],
		     of_zeros ? family->invalid_of_zeros : family->invalid, given.infinities);
		offspring->nan_lanes |= 1U << lane;
	} else if (made.infinities && !given.infinities && flags & FLAG_ZERO_DIVIDE &&
		   (last.zero || !(flags & FLAG_OVERFLOW))) {
		note(&offspring->each[BIRTH_INF], "x / 0", made.infinities);
	} else if (made.infinities && !given.infinities && flags & FLAG_OVERFLOW) {
		offspring->each[BIRTH_INF].overflow |= offspring->each[BIRTH_INF].lanes == 0;
		note(&offspring->each[BIRTH_INF], family->overflow, made.infinities);
	}
}

/* Zydis also lists the operand that only supplies the lanes above a scalar, so the true sources are
 * the last ones. */
static void find_sources(const ZydisDecodedInstruction *decoded,
			 const ZydisDecodedOperand operands[], const struct capture *before,
			 struct operation *operation)
{
	size_t found = 0;

	for (size_t i = decoded->operand_count_visible;
	     i-- > 0 && found < operation->family->sources;)
		if (operands[i].encoding != ZYDIS_OPERAND_ENCODING_MASK &&
		    operands[i].type != ZYDIS_OPERAND_TYPE_IMMEDIATE)
			operation->sources[found++] =
				find_operand(&operands[i], before->registers, &before->memory);
	operation->active =
		decoded->avx.mask.reg > ZYDIS_REGISTER_K0
			? before->registers->masks[(decoded->avx.mask.reg - ZYDIS_REGISTER_K0) & 7]
			: UINT64_MAX;
	if (is_scalar(decoded->mnemonic))
		operation->active &= 1;
}

void operation_judge(const struct capture *before, const struct vector_registers *after,
		     struct offspring *ret)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction decoded;
	ZydisDecoder decoder;
	struct operation operation = { 0 };

	*ret = (struct offspring){ .each = { { .value = BIRTH_NAN }, { .value = BIRTH_INF } } };
	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, before->code.bytes + CAPTURE_CODE_BEFORE,
						 before->code.after, &decoded, operands)))
		return;
	operation.family = find_family(decoded.mnemonic);
	if (!operation.family)
		return;

	find_sources(&decoded, operands, before, &operation);
	operation.result = find_operand(&operands[0], after, NULL);
	ret->vector = ZydisRegisterGetId(operands[0].reg.value) & 31;
	ret->lane_bytes = operation.result.lane_bytes;
	for (unsigned lane = 0; lane < operation.result.lanes; lane++)
		if (operation.active >> lane & 1)
			judge_lane(&operation, lane, after->control, ret);

	/* vcvtps2ph alone can put its result into memory. */
	if (operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY && after->control & FLAG_OVERFLOW) {
		ret->each[BIRTH_INF].overflow = true;
		note(&ret->each[BIRTH_INF], operation.family->overflow, 0);
	}
}
