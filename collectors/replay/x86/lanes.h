/* What vector instructions do to their lanes. */
#pragma once

#include "collectors/replay/x86/machine.h"

#define SHUFFLE_ZERO (-1)

/* One lane of the result of OP_LANES, from inputs of op->from_size bytes. */
struct value lane_result(const struct op *op, struct value a, struct value b, struct value c);

/* Which lane a shuffle takes for a lane of its result: one of a's, one of b's, which are numbered
 * after them, or SHUFFLE_ZERO. For a shuffle by index, index is that lane of the indexes. */
int shuffle_source(const struct op *op, unsigned lane, uint64_t index);

static inline double float_of(uint64_t bits, unsigned size)
{
	double wide;
	float narrow;

	memcpy(&wide, &bits, sizeof(wide));
	memcpy(&narrow, &bits, sizeof(narrow));
	return size == 8 ? wide : narrow;
}

static inline uint64_t bits_of(double number, unsigned size)
{
	float narrow = (float)number;
	uint64_t wide_bits;
	uint32_t narrow_bits;

	memcpy(&wide_bits, &number, sizeof(wide_bits));
	memcpy(&narrow_bits, &narrow, sizeof(narrow_bits));
	return size == 8 ? wide_bits : narrow_bits;
}
