/* Arithmetic on one lane. It assumes the default rounding mode. */
#include "collectors/replay/x86/lanes.h"

#include <math.h>

static uint64_t all_ones_if(bool holds)
{
	return holds ? UINT64_MAX : 0;
}

/* By the immediate of VPCMP. Its bit 2 negates. */
static bool integers_compare(unsigned predicate, bool less, bool equal)
{
	const bool holds[4] = { equal, less, less || equal, false };

	return holds[predicate % 4] != (predicate >> 2 & 1);
}

/* By the immediate of CMPPS. Its bit 2 negates, and bit 3 flips the answer for NaNs. */
static bool floats_compare(unsigned predicate, double a, double b)
{
	bool unordered = isunordered(a, b);
	const bool holds[4] = { a == b, a < b, a <= b, unordered };

	return (holds[predicate % 4] != (predicate >> 2 & 1)) != (unordered && predicate >> 3 & 1);
}

static uint64_t by_truth_table(unsigned table, uint64_t first, uint64_t second, uint64_t third)
{
	uint64_t result = 0;

	for (unsigned row = 0; row < 8; row++)
		if (table >> row & 1)
			result |= (row & 4 ? first : ~first) & (row & 2 ? second : ~second) &
				  (row & 1 ? third : ~third);
	return result;
}

static uint64_t shift_lane(const struct op *op, uint64_t a, uint64_t b)
{
	uint64_t count = op->counts_by_immediate ? (uint8_t)op->immediate : b;

	if (op->operation == LANE_SHIFT_SIGNED)
		return sign_extend(a, op->size) >> MIN(count, 63);
	if (count >= 8U * op->size)
		return 0;
	return op->operation == LANE_SHIFT_LEFT ? a << count : a >> count;
}

static uint64_t integer_result(const struct op *op, uint64_t a, uint64_t b, uint64_t c)
{
	int64_t signed_a = sign_extend(a, op->from_size);
	int64_t signed_b = sign_extend(b, op->from_size);

	switch (op->operation) {
	case LANE_SIGN_EXTEND:
		return signed_b;
	case LANE_AND:
		return a & b;
	case LANE_AND_NOT:
		return ~a & b;
	case LANE_OR:
		return a | b;
	case LANE_XOR:
		return a ^ b;
	case LANE_TRUTH_TABLE:
		return by_truth_table(op->immediate, c, a, b);
	case LANE_ADD:
		return a + b;
	case LANE_SUBTRACT:
		return a - b;
	case LANE_MULTIPLY:
		return a * b;
	case LANE_MULTIPLY_HALVES:
		return (a & UINT32_MAX) * (b & UINT32_MAX);
	case LANE_MIN:
		return MIN(signed_a, signed_b);
	case LANE_MAX:
		return MAX(signed_a, signed_b);
	case LANE_MIN_UNSIGNED:
		return MIN(a, b);
	case LANE_MAX_UNSIGNED:
		return MAX(a, b);
	case LANE_ABSOLUTE:
		return signed_b < 0 ? -b : b;
	case LANE_EQUAL:
		return all_ones_if(a == b);
	case LANE_GREATER:
		return all_ones_if(signed_a > signed_b);
	case LANE_COMPARE:
		return all_ones_if(integers_compare(op->immediate, signed_a < signed_b, a == b));
	case LANE_COMPARE_UNSIGNED:
		return all_ones_if(integers_compare(op->immediate, a < b, a == b));
	case LANE_ANY_COMMON_BIT:
		return all_ones_if(a & b);
	case LANE_NO_COMMON_BIT:
		return all_ones_if(!(a & b));
	case LANE_SHIFT_LEFT ... LANE_SHIFT_SIGNED:
		return shift_lane(op, a, b);
	case LANE_SELECT:
		return sign_extend(c, op->size) < 0 ? b : a;
	case LANE_INT_TO_FLOAT:
		return bits_of(op->size == 4 ? (float)signed_b : (double)signed_b, op->size);
	default:
		return b;
	}
}

/* By the immediate of ROUNDPS. */
static double round_float(const struct op *op, double number)
{
	unsigned mode = op->immediate & 4 ? 0 : op->immediate & 3;

	return mode == 0   ? nearbyint(number)
	       : mode == 1 ? floor(number)
	       : mode == 2 ? ceil(number)
			   : trunc(number);
}

static double fuse(const struct op *op, double a, double b, double c)
{
	if (op->operation == LANE_FNMADD || op->operation == LANE_FNMSUB)
		a = -a;
	if (op->operation == LANE_FMSUB || op->operation == LANE_FNMSUB)
		c = -c;
	return op->size == 4 ? fmaf((float)a, (float)b, (float)c) : fma(a, b, c);
}

/* For these operations, a double that is then rounded to a float is what floats would give. */
static double arithmetic_result(const struct op *op, double a, double b, double c)
{
	switch (op->operation) {
	case LANE_FLOAT_ADD:
		return a + b;
	case LANE_FLOAT_SUBTRACT:
		return a - b;
	case LANE_FLOAT_MULTIPLY:
		return a * b;
	case LANE_FLOAT_DIVIDE:
		return a / b;
	case LANE_FLOAT_ROOT:
		return sqrt(b);
	case LANE_FMADD ... LANE_FNMSUB:
		return fuse(op, a, b, c);
	case LANE_FLOAT_RECIPROCAL:
		return 1 / b;
	case LANE_FLOAT_RECIPROCAL_ROOT:
		return 1 / sqrt(b);
	case LANE_FLOAT_ROUND:
		return round_float(op, b);
	default:
		return b;
	}
}

/* What does not fit gives the least integer. */
static uint64_t to_integer(double whole, unsigned size)
{
	double limit = size == 8 ? 0x1p63 : 0x1p31;

	return (int64_t)(whole >= -limit && whole < limit ? whole : -limit);
}

static bool is_approximate(const struct op *op)
{
	return op->operation == LANE_FLOAT_RECIPROCAL ||
	       op->operation == LANE_FLOAT_RECIPROCAL_ROOT;
}

struct value lane_result(const struct op *op, struct value a, struct value b, struct value c)
{
	uint8_t doubt = a.doubt | b.doubt | c.doubt | (op->inexact ? DOUBT_PROBABLE : 0);

	if (op->operation < LANE_FLOAT_ADD)
		return (struct value){ integer_result(op, a.bits, b.bits, c.bits), doubt };

	double x = float_of(a.bits, op->from_size);
	double y = float_of(b.bits, op->from_size);

	switch (op->operation) {
	case LANE_FLOAT_MIN:
		return (struct value){ x < y ? a.bits : b.bits, doubt };
	case LANE_FLOAT_MAX:
		return (struct value){ x > y ? a.bits : b.bits, doubt };
	case LANE_FLOAT_COMPARE:
		return (struct value){ all_ones_if(floats_compare(
					       op->immediate & (op->keeps_upper ? 7 : 15), x, y)),
				       doubt };
	case LANE_FLOAT_TO_INT:
		return (struct value){ to_integer(nearbyint(y), op->size), doubt };
	case LANE_FLOAT_TRUNCATE:
		return (struct value){ to_integer(trunc(y), op->size), doubt };
	}

	double result = arithmetic_result(op, x, y, float_of(c.bits, op->from_size));

	/* Which NaN comes out is not followed. */
	if (isnan(result) || is_approximate(op))
		doubt |= DOUBT_PROBABLE;
	return (struct value){ bits_of(result, op->size), doubt };
}
