#include "collectors/inspect/survey.h"

#include "collectors/inspect/instruction.h"

#include <string.h>
#include <sys/syscall.h>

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

static bool has_bytes(const struct capture *capture, int at, const char *bytes, size_t size)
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
	if (has_bytes(capture, at, yield, 4) || has_bytes(capture, at, isb, 4))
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

/* OpenBLAS waits in a loop with a row of eight no-ops. Padding can look like that, but it ends at
 * a multiple of 16 bytes, and a longer row is only padding. */
#define IDLE_NOPS 8
#define IDLE_LOOP_INSTRUCTION_BYTES 24

static bool is_in_row_of_nops(const struct capture *capture, const char *nop, int size)
{
	int length = IDLE_NOPS * size;

	for (int at = -length - IDLE_LOOP_INSTRUCTION_BYTES; at <= IDLE_LOOP_INSTRUCTION_BYTES;
	     at += size) {
		int end = at;

		while (has_bytes(capture, end, nop, (size_t)size))
			end += size;
		if (end - at == length &&
		    (size > 1 || (capture->location.address + (uint64_t)end) % 16 != 0))
			return true;
		at = end;
	}
	return false;
}

static unsigned with_idle_loop(const struct capture *capture, const struct observation *observation,
			       unsigned traits)
{
	bool is_arm64 = capture->isa == ISA_ARM64;

	if (traits || class_is_vector(observation->class))
		return traits;
	return (unsigned)is_in_row_of_nops(capture, is_arm64 ? "\x1f\x20\x03\xd5" : "\x90",
					   is_arm64 ? 4 : 1)
	       << CODE_PAUSES;
}

static bool is_polling_call(int32_t number)
{
#ifdef SYS_poll /* Newer architectures lack the older forms. */
	if (number == SYS_poll || number == SYS_select || number == SYS_epoll_wait)
		return true;
#endif
	return number == SYS_ppoll || number == SYS_pselect6 || number == SYS_epoll_pwait;
}

unsigned survey(const struct capture *capture, const struct observation *observation)
{
	static const char arm64_yield_call[] =
		"\x88\x0f\x80\xd2\x01\x00\x00\xd4"; /* x8 = 124; svc */

	if (capture->in_kernel)
		return (unsigned)is_polling_call(capture->system_call) << CODE_POLLS;
	if (observation->class >= CLASS_KERNEL)
		return 0;
#ifdef __x86_64__
	if (capture->isa != ISA_ARM64)
		return with_idle_loop(capture, observation,
				      look_ahead(capture, observation->at, x86_glance) |
					      x86_habits(capture, observation->at));
#endif
	return with_idle_loop(capture, observation,
			      look_ahead(capture, observation->at, arm64_glance)) |
	       (unsigned)has_bytes(capture, -8, arm64_yield_call, 8) << CODE_YIELDS;
}
