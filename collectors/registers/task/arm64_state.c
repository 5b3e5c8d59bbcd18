#include "collectors/registers/task/arm64_state.h"

#include <endian.h>
#include <string.h>

#define NEON_BYTES 16

/* A system call discards the predicates and all but the NEON part of each Z register. They read as
 * zeros from then on, so a task with SVE always shows its full length. */
void arm64_state_read(const struct arm64_state *state, struct vector_registers *ret)
{
	size_t bytes = MIN(MAX(state->sve_bytes, NEON_BYTES), CAPTURE_VECTOR_BYTES);

	*ret = (struct vector_registers){
		.vector_count = CAPTURE_VECTORS,
		.vector_bytes = bytes,
		.mask_count = state->sve_bytes ? CAPTURE_MASKS : 0,
		.sve_bytes = state->sve_bytes,
		.has_control = true,
		.control = state->fpcr,
		.status = state->fpsr,
	};
	for (size_t i = 0; i < CAPTURE_VECTORS; i++)
		memcpy(ret->vectors[i], state->vectors + i * state->vector_stride,
		       state->predicates ? bytes : NEON_BYTES);
	for (size_t i = 0; state->predicates && i < CAPTURE_MASKS; i++) {
		memcpy(&ret->masks[i], state->predicates + i * state->predicate_stride, bytes / 8);
		ret->masks[i] = le64toh(ret->masks[i]);
	}
}
