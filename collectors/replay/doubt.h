/* How far a value in a replay can be trusted. A result has the doubts of all its inputs, and a
 * value with none follows from the sample alone. */
#pragma once

#include <vecmond/base.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

enum {
	/* Probably right. It comes from memory that was read after the samples, or from an
	 * operation whose last bits differ between CPUs. */
	DOUBT_PROBABLE = 1,
	DOUBT_SKIPPED = 2, /* It comes from a vector instruction that was only counted. */
	DOUBT_JUMPED = 4,  /* It comes from passes of a loop that were jumped over. */
	DOUBT_UNKNOWN = 8, /* No effort would tell it. */
	DOUBT_NO_VALUE = DOUBT_SKIPPED | DOUBT_JUMPED | DOUBT_UNKNOWN,
};

struct value {
	uint64_t bits;
	uint8_t doubt;
};

/* Ones in the low size bytes, for a size of 1 to 8. */
static inline uint64_t size_mask(unsigned size)
{
	return UINT64_MAX >> (64 - 8 * size);
}

static inline int64_t sign_extend(uint64_t bits, unsigned size)
{
	return (int64_t)(bits << (64 - 8 * size)) >> (64 - 8 * size);
}

/* Memory and vectors keep a doubt for each byte. This gives the doubt of eight such bytes. */
static inline uint8_t doubts_fold(uint64_t doubts)
{
	doubts |= doubts >> 32;
	doubts |= doubts >> 16;
	return (uint8_t)(doubts | doubts >> 8);
}

static inline uint64_t doubt_spread(uint8_t doubt)
{
	return doubt * UINT64_C(0x0101010101010101);
}
