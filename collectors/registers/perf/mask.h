/* Walks the set bits of a register mask, lowest first.
 *
 * A mask is always one 64-bit word. Seen as an array of longs, as the kernel's bitmap helpers see
 * it, its halves would change places on a 32-bit big-endian machine. */
#pragma once

#include <vecmond/base.h>

#define MASK_END 64

/* The lowest set bit that is at least from, or MASK_END. */
static inline unsigned mask_next(uint64_t mask, unsigned from)
{
	return from < MASK_END && mask >> from ? from + __builtin_ctzll(mask >> from) : MASK_END;
}

static inline unsigned mask_count(uint64_t mask)
{
	return __builtin_popcountll(mask);
}

#define MASK_FOREACH(bit, mask)                                                                    \
	for (unsigned bit = mask_next(mask, 0); (bit) < MASK_END;                                  \
	     (bit) = mask_next(mask, (bit) + 1))
