/* Time that the tracer may take from the command: a share of the time that passes. */
#pragma once

#include <vecmond/base.h>

struct allowance {
	double share;
	int64_t most_ns; /* That can be saved up. */
	int64_t left_ns; /* Negative in debt. */
	uint64_t updated_ns;
};

static inline int64_t allowance_left_ns(struct allowance *allowance)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t passed_ns = allowance->updated_ns ? now_ns - allowance->updated_ns : 0;

	allowance->updated_ns = now_ns;
	allowance->left_ns += (int64_t)(allowance->share * (double)passed_ns);
	allowance->left_ns = MIN(allowance->left_ns, allowance->most_ns);
	return allowance->left_ns;
}
