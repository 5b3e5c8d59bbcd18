/* Reads arm64's NEON or SVE registers, as the kernel lays them out. Pure. */
#pragma once

#include <vecmond/capture.h>

struct arm64_state {
	const uint8_t *vectors;
	size_t vector_stride;
	const uint8_t *predicates; /* NULL if only the NEON registers are live. */
	size_t predicate_stride;
	unsigned sve_bytes; /* 0 without SVE. */
	uint32_t fpsr;
	uint32_t fpcr;
};

void arm64_state_read(const struct arm64_state *state, struct vector_registers *ret);
