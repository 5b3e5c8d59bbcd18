/* Judges made-up registers, so AVX-512 is covered on any CPU. */
#include "collectors/tracer/x86/operation.h"

#include "collectors/tracer/x86/fpu.h"
#include "tests/unit/unit.h"

#include <math.h>

static _Alignas(double) struct vector_registers before, after;
static struct capture capture = { .isa = ISA_X86_64, .registers = &before };

static double *doubles(struct vector_registers *registers, unsigned vector)
{
	void *bytes = registers->vectors[vector];

	return bytes;
}

static struct offspring judge(const char *code, size_t size, uint32_t flags)
{
	struct offspring offspring;

	memcpy(capture.code.bytes + CAPTURE_CODE_BEFORE, code, size);
	capture.code.after = size;
	after.control = flags;
	operation_judge(&capture, &after, &offspring);
	return offspring;
}

#define JUDGE(code, flags) judge(code, sizeof(code) - 1, flags)

START_TEST(lane_that_is_masked_off_or_was_given_a_nan_is_no_birth)
{
	for (unsigned lane = 0; lane < 8; lane++)
		doubles(&after, 17)[lane] = -NAN;
	doubles(&before, 2)[4] = NAN;
	before.masks[1] = 0xf0;

	/* vdivpd zmm17{k1}, zmm2, zmm3 */
	struct offspring made = JUDGE("\x62\xe1\xed\x49\x5e\xcb", FLAG_INVALID);

	ck_assert_uint_eq(made.nan_lanes, 0xe0);
	ck_assert_uint_eq(made.vector, 17);
	ck_assert_str_eq(made.each[BIRTH_NAN].operation, "0 / 0");
}
END_TEST

START_TEST(operand_that_is_broadcast_counts_for_every_lane)
{
	memcpy(capture.memory.each[0].bytes, &(double){ INFINITY }, sizeof(double));
	capture.memory.count = 1;
	doubles(&after, 0)[3] = -NAN;
	doubles(&before, 1)[5] = 2;
	doubles(&after, 0)[5] = INFINITY;

	/* vmulpd zmm0, zmm1, [rax]{1to8} */
	struct offspring made = JUDGE("\x62\xf1\xf5\x58\x59\x00", FLAG_INVALID | FLAG_OVERFLOW);

	ck_assert_uint_eq(made.nan_lanes, 1 << 3);
	ck_assert_uint_ne(made.each[BIRTH_NAN].infinities, 0);
	ck_assert_uint_eq(made.each[BIRTH_INF].lanes, 0);
}
END_TEST

START_TEST(nan_in_the_operand_that_only_fills_upper_lanes_hides_nothing)
{
	doubles(&before, 1)[0] = doubles(&before, 1)[1] = NAN;
	doubles(&before, 2)[0] = -1;
	doubles(&after, 0)[0] = doubles(&after, 0)[1] = NAN;

	/* vsqrtsd xmm0, xmm1, xmm2 */
	ck_assert_uint_eq(JUDGE("\xc5\xf3\x51\xc2", FLAG_INVALID).nan_lanes, 1);
}
END_TEST

START_TEST(one_instruction_can_make_both_values)
{
	doubles(&before, 0)[1] = 5;
	doubles(&after, 0)[0] = -NAN;
	doubles(&after, 0)[1] = INFINITY;

	/* divpd xmm0, xmm1 */
	struct offspring made = JUDGE("\x66\x0f\x5e\xc1", FLAG_INVALID | FLAG_ZERO_DIVIDE);

	ck_assert_str_eq(made.each[BIRTH_NAN].operation, "0 / 0");
	ck_assert_str_eq(made.each[BIRTH_INF].operation, "x / 0");
}
END_TEST

UNIT_SUITE("operation", lane_that_is_masked_off_or_was_given_a_nan_is_no_birth,
	   operand_that_is_broadcast_counts_for_every_lane,
	   nan_in_the_operand_that_only_fills_upper_lanes_hides_nothing,
	   one_instruction_can_make_both_values)
