/* Code that has a known faster form. It is advice, and never raises an alert. */
#pragma once

#include <vecmond/stack.h>

#define OPPORTUNITIES_MAX 3

struct opportunity {
	enum reason reason;
	string_id function;
	string_id object;
	string_id advice;
	struct frame caller;
	double time_share; /* Of the sampled time of the process or job. */
	/* Factors, for all of that time. Both are 1 where the advice is that nothing will help. */
	double gain_at_most;
	double gain_likely; /* 0 in what an older release has stored. */
	enum bound bound;
	double flops_per_byte; /* 0 if unknown. */
};

/* The share of the time that following the advice would likely save. */
static inline double opportunity_saving(const struct opportunity *opportunity)
{
	return 1 - 1 / MAX(opportunity->gain_likely ?: opportunity->gain_at_most, 1);
}

/* The largest likely saving first. */
struct opportunities {
	struct opportunity items[OPPORTUNITIES_MAX];
	uint32_t count;
};
