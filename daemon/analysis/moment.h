/* One moment on two clocks. The wall clock can be set, so it gives dates and never ages. */
#pragma once

#include <stdint.h>

struct moment {
	uint64_t monotonic_ns;
	uint64_t wall_ns;
};

/* When a date was, on the monotonic clock. That is negative for a date before the host's boot. */
static inline int64_t moment_monotonic_of(struct moment now, uint64_t wall_ns)
{
	return (int64_t)(now.monotonic_ns - now.wall_ns + wall_ns);
}

static inline uint64_t moment_date_of(struct moment now, int64_t monotonic_ns)
{
	return now.wall_ns - now.monotonic_ns + (uint64_t)monotonic_ns;
}
