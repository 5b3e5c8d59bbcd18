#include "collectors/registers/pace.h"

#define WINDOW_NS (60 * NS_PER_S)
#define BUCKET_SHARE (1.0 / 6)
#define REFILL_SHARE 0.75

/* A task cannot see the time that an interrupt takes from it, so ticks and captures are charged at
 * measured prices. docs/sampling.md has their source. */
#define TICK_COST_NS (13 * NS_PER_US)
#define WARM_PERIOD_NS (20 * NS_PER_MS) /* Faster than this, a capture costs half. */

static double capacity_ns(const struct pace_rules *rules)
{
	return rules->budget * BUCKET_SHARE * (double)WINDOW_NS;
}

static double refill_rate(const struct pace_rules *rules)
{
	return rules->budget * REFILL_SHARE;
}

static uint64_t capture_cost(const struct pace_rules *rules, uint64_t period_ns)
{
	return period_ns < WARM_PERIOD_NS ? rules->capture_cost_ns / 2 : rules->capture_cost_ns;
}

/* The share of a busy CPU that sampling at this period takes. */
static double load(const struct pace_rules *rules, uint64_t period_ns)
{
	uint64_t sample_ns = TICK_COST_NS + capture_cost(rules, period_ns) + rules->analysis_ns;

	return (double)sample_ns / (double)period_ns;
}

static bool may_slow_down(const struct pace_rules *rules)
{
	return rules->budget > 0 && !rules->keeps_base_rate;
}

/* It slows down in steps, so that noise in the cost of analysis seldom moves the timer. */
uint64_t pace_affordable_period(const struct pace_rules *rules)
{
	uint64_t period_ns = rules->base_period_ns;

	while (may_slow_down(rules) && load(rules, period_ns) > refill_rate(rules))
		period_ns += period_ns / 4;
	return period_ns;
}

static void choose_period(struct pace *pace, const struct pace_rules *rules)
{
	if (pace->burst_ends_ns)
		pace->period_ns = rules->burst_period_ns;
	else if (may_slow_down(rules) && pace->tokens_ns < 0)
		pace->period_ns = 2 * pace_affordable_period(rules); /* To pay off the debt. */
	else
		pace->period_ns = pace_affordable_period(rules);
}

void pace_start(struct pace *pace, const struct pace_rules *rules, uint64_t now_ns)
{
	if (pace->period_ns == 0)
		pace->tokens_ns = capacity_ns(rules);
	pace->updated_ns = now_ns;
	pace->burst_ends_ns = 0;
	choose_period(pace, rules);
}

void pace_pay(struct pace *pace, uint64_t cost_ns)
{
	pace->cost_ns += cost_ns;
	pace->tokens_ns -= (double)cost_ns;
}

void pace_pay_for_capture(struct pace *pace, const struct pace_rules *rules)
{
	pace_pay(pace, capture_cost(rules, pace->period_ns));
}

void pace_update(struct pace *pace, const struct pace_rules *rules, uint64_t now_ns)
{
	if (now_ns > pace->updated_ns) {
		double elapsed_ns = (double)(now_ns - pace->updated_ns);

		pace_pay(pace, (uint64_t)(elapsed_ns / (double)pace->period_ns * TICK_COST_NS));
		pace->tokens_ns += elapsed_ns * refill_rate(rules);
		pace->tokens_ns = MIN(pace->tokens_ns, capacity_ns(rules));
		pace->updated_ns = now_ns;
	}
	if (now_ns >= pace->burst_ends_ns || pace->tokens_ns < 0)
		pace->burst_ends_ns = 0;
	choose_period(pace, rules);
}

/* Captures are paid for when they are drained, so one drain's worth may still be unpaid, and the
 * burst may overrun by another. A small budget buys a shorter burst, once the bucket is nearly
 * full. */
static uint64_t affordable_burst_ns(const struct pace *pace, const struct pace_rules *rules)
{
	double length_ns =
		pace->tokens_ns / load(rules, rules->burst_period_ns) - 2.0 * BURST_DRAIN_NS;

	if (length_ns >= (double)BURST_NS)
		return BURST_NS;
	return length_ns > 0 && pace->tokens_ns > 0.8 * capacity_ns(rules) ? (uint64_t)length_ns
									   : 0;
}

enum burst_answer pace_burst(struct pace *pace, const struct pace_rules *rules, uint64_t now_ns)
{
	if (rules->budget <= 0 || rules->burst_period_ns >= rules->base_period_ns)
		return BURST_NO_NEWS;

	bool was_bursting = pace->burst_ends_ns != 0;

	pace_update(pace, rules, now_ns);

	uint64_t length_ns = affordable_burst_ns(pace, rules);
	if (length_ns > 0) {
		pace->burst_ends_ns = MAX(pace->burst_ends_ns, now_ns + length_ns);
		choose_period(pace, rules);
		return was_bursting ? BURST_NO_NEWS : BURST_STARTED;
	}
	if (now_ns < pace->refused_until_ns)
		return BURST_NO_NEWS;
	pace->refused_until_ns = now_ns + BURST_NS;
	return BURST_REFUSED;
}

void pace_end_burst(struct pace *pace, const struct pace_rules *rules)
{
	pace->burst_ends_ns = 0;
	choose_period(pace, rules);
}
