#include "collectors/inspect/survey.h"

#include "collectors/inspect/instruction.h"

#include <string.h>

#define GLANCES_MAX 12

unsigned arithmetic_traits(enum instruction_class class, enum width width, enum element element)
{
	if (class > CLASS_FP_DIV)
		return 0;

	enum code_trait span = width <= WIDTH_64    ? CODE_SCALAR
			       : width == WIDTH_128 ? CODE_128
			       : width == WIDTH_256 ? CODE_256
						    : CODE_512;
	return 1U << span | (unsigned)(element != ELEMENT_F64) << CODE_SINGLE |
	       (unsigned)(class == CLASS_FP_FMA) << CODE_FUSED;
}

static bool arm64_has(const struct capture *capture, int at, const char *bytes, size_t size)
{
	const uint8_t *code = NULL;

	return code_at(capture, at, &code) >= size && memcmp(code, bytes, size) == 0;
}

static bool arm64_glance(const struct capture *capture, int at, struct glance *ret)
{
	static const char yield[] = "\x3f\x20\x03\xd5", isb[] = "\xdf\x3f\x03\xd5";
	struct instruction instruction;
	struct step step;

	if (!arm64_decoder.decode(capture, at, &instruction) ||
	    !arm64_decoder.step(capture, at, &step))
		return false;

	bool repeats = step.falls_through && step.has_target && step.target < at;
	*ret = (struct glance){ .next = repeats ? (int)step.target : at + step.length,
				.leaves = !step.falls_through,
				.traits = arithmetic_traits(instruction.class, instruction.width,
							    instruction.result.element) };
	if (arm64_has(capture, at, yield, 4) || arm64_has(capture, at, isb, 4))
		ret->traits |= 1U << CODE_PAUSES;
	return true;
}

static unsigned look_ahead(const struct capture *capture, int at,
			   bool (*glance_at)(const struct capture *, int, struct glance *))
{
	struct glance glance = { .next = at };
	unsigned traits = 0;

	for (int i = 0; i < GLANCES_MAX && !glance.leaves; i++) {
		if (!glance_at(capture, glance.next, &glance))
			break;
		traits |=
			traits & CODE_ARITHMETIC ? glance.traits & 1U << CODE_FUSED : glance.traits;
	}
	return traits;
}

unsigned survey(const struct capture *capture, const struct observation *observation)
{
	static const char arm64_yield_call[] =
		"\x88\x0f\x80\xd2\x01\x00\x00\xd4"; /* x8 = 124; svc */

	if (observation->class >= CLASS_KERNEL)
		return 0;
#ifdef __x86_64__
	if (capture->isa != ISA_ARM64)
		return look_ahead(capture, observation->at, x86_glance) |
		       x86_habits(capture, observation->at);
#endif
	return look_ahead(capture, observation->at, arm64_glance) |
	       (unsigned)arm64_has(capture, -8, arm64_yield_call, 8) << CODE_YIELDS;
}
