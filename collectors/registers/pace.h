/* How fast one CPU is sampled: the base rate, bursts, and the budget that pays for both. Pure.
 *
 * The budget is a token bucket of CPU time. It holds a sixth of a minute's allowance and gains
 * three quarters of it over a minute. The last twelfth is never spent: it covers errors in the
 * prices. A burst needs its cost in the bucket beforehand. A base rate that the bucket could not
 * sustain is lowered. */
#pragma once

#include <vecmond/base.h>

#define BURST_NS (400 * NS_PER_MS)
#define STACK_COST_NS (30 * NS_PER_US)
#define BURST_DRAIN_NS (100 * NS_PER_MS) /* How late the end of a burst may be noticed. */

/* What all CPUs share. */
struct pace_rules {
	uint64_t base_period_ns;
	uint64_t burst_period_ns;
	double budget;		  /* A share of the CPU; 0 for no limit and no bursts. */
	bool keeps_base_rate;	  /* The budget limits only bursts. */
	uint64_t capture_cost_ns; /* The back end's, with cold caches. */
	uint64_t analysis_ns;	  /* The recent mean for one capture. */
};

struct pace {
	uint64_t period_ns;
	uint64_t cost_ns; /* All that was ever spent. */
	double tokens_ns;
	uint64_t updated_ns;
	uint64_t burst_ends_ns; /* 0 outside a burst. */
	uint64_t refused_until_ns;
};

enum burst_answer {
	BURST_STARTED,
	BURST_REFUSED,
	BURST_NO_NEWS, /* Extended, pointless, or refused again within the length of a burst. */
};

/* Begins or resumes sampling at the base rate. A zeroed pace starts with a full bucket. */
void pace_start(struct pace *pace, const struct pace_rules *rules, uint64_t now_ns);

/* Pays for the ticks so far, ends a burst that is over, and sets period_ns. */
void pace_update(struct pace *pace, const struct pace_rules *rules, uint64_t now_ns);

void pace_pay_for_capture(struct pace *pace, const struct pace_rules *rules);
void pace_pay(struct pace *pace, uint64_t cost_ns);

enum burst_answer pace_burst(struct pace *pace, const struct pace_rules *rules, uint64_t now_ns);

void pace_end_burst(struct pace *pace, const struct pace_rules *rules);

/* The base period, or a longer one if the budget demands it. */
uint64_t pace_affordable_period(const struct pace_rules *rules);
