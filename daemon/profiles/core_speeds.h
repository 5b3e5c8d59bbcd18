/* How fast one core of this machine runs, and how fast it gets data from each level of memory. */
#pragma once

#include <vecmond/base.h>

enum memory_level { FIRST_CACHE, SECOND_CACHE, LAST_CACHE, MAIN_MEMORY, MEMORY_LEVEL_COUNT };

struct core_speeds {
	double cycles_per_ns;
	uint64_t holds_bytes[MAIN_MEMORY]; /* The most data that one core can keep in each cache. */
	double bytes_per_ns[MEMORY_LEVEL_COUNT]; /* Not for the first cache, which keeps up. */
};

/* The first few calls measure them, each in under a millisecond and with 256 KiB. Only replayed
 * loops need them, so this returns NULL where there is no replay, and also without memory. Not
 * thread-safe. */
const struct core_speeds *core_speeds_here(void);
