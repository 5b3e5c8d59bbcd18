/* Deadlines are on CLOCK_MONOTONIC. */
#pragma once

#include <vecmond/base.h>

/* 0 once it has passed. MIN() would read the clock twice, and the difference could wrap. */
static inline uint64_t time_until(uint64_t deadline_ns)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

	return deadline_ns > now_ns ? deadline_ns - now_ns : 0;
}

static inline struct timespec timespec_of(uint64_t ns)
{
	return (struct timespec){ (time_t)(ns / NS_PER_S), (long)(ns % NS_PER_S) };
}
