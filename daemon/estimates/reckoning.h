/* Multiplies a process's time by function with the rates that tries have shown. Pure.
 *
 * Say that a process has spent 6 s in dgemm, 3 s in a parser and 1 s in twenty small functions of
 * libm. dgemm has tries of its own, which its ranks share. The parser's tries have mostly failed,
 * so it is not covered. No function of libm has enough tries, so they are pooled, and the pool gets
 * the mean of the process's tries that fell in it. Whatever is left of all files makes one last
 * pool.
 *
 * Time stays open for a while: each new try then improves the figure for all of it. Settling it
 * freezes its counts, so that later tries speak for later work only. */
#pragma once

#include "daemon/estimates/tries.h"
#include "daemon/profiles/function_times.h"

/* The counts for some time. Starts as all zeros. */
struct reckoned {
	double counts[RATE_FIGURES];
	double variances[RATE_FIGURES];
	double squared_rates[RATE_FIGURES]; /* Of each piece of code, times its seconds. */
	double float_seconds;
	double covered_seconds;
	double replayed_seconds;
};

struct reckoning_result {
	struct operations life;
	struct operations recent; /* For the table's recent time, at the present rates. */
};

/* One process's. All but `process` starts as zeros. */
struct reckoning {
	uint64_t process; /* As in its tries. */
	struct reckoned settled;
	uint64_t settled_tries; /* The log's number of tries at that time. */
};

/* The rate of one function, as the next reckoning would take it. */
struct rate reckoning_rate_of(const struct reckoning *reckoning, const struct try_log *log,
			      const struct function_times *times,
			      const struct timed_function *function);

/* Also sets the rates of the process's functions. With settle,
 * it then settles the time of all code whose rate is decided. peak_flops is as in peak.h. */
struct reckoning_result reckon(struct reckoning *reckoning, const struct try_log *log,
			       struct function_times *times, double peak_flops, bool settle);
