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
	double time_share;   /* Of the sampled time of the process or job. */
	double gain_at_most; /* As a factor, for all of that time. */
};

/* The largest first. */
struct opportunities {
	struct opportunity items[OPPORTUNITIES_MAX];
	uint32_t count;
};
