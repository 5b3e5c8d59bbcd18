/* Tells what a trapped x86-64 instruction has made. Pure.
 *
 * Comparisons, conversions to integers and signalling NaNs trap too. A birth is a NaN in a lane
 * whose operands had none, or an Inf in a lane whose operands were finite. */
#pragma once

#include <vecmond/tracer.h>

struct offspring {
	struct newborn each[BIRTH_VALUE_COUNT]; /* With no lanes where none was made. */
	uint32_t nan_lanes;			/* A bit a lane, in this register. */
	unsigned vector;
	unsigned lane_bytes;
};

/* `before` is at the instruction. `after` has only the flags that the instruction raised. */
void operation_judge(const struct capture *before, const struct vector_registers *after,
		     struct offspring *ret);
