#include "tests/unit/unit.h"

#include "collectors/registers/pace.h"

#define STEP_NS BURST_DRAIN_NS
#define STEPS_PER_MINUTE 600
#define STEPS (5 * STEPS_PER_MINUTE)

static const struct pace_rules defaults = {
	.base_period_ns = NS_PER_S / 11,
	.burst_period_ns = NS_PER_S / 199,
	.budget = 0.005,
	.capture_cost_ns = 50 * NS_PER_US,
	.analysis_ns = 10 * NS_PER_US,
};

struct outcome {
	double worst_share; /* Over any minute. */
	unsigned bursts, refusals, samples;
};

/* A busy CPU whose work is sick in some of its half minutes, and then always wants a burst. */
static struct outcome simulate(const struct pace_rules *rules, uint64_t sick_half_minutes)
{
	static uint64_t spent_ns[STEPS];
	struct outcome outcome = { 0 };
	struct pace pace = { 0 };
	uint64_t ticked_ns = 0;

	pace_start(&pace, rules, 0);
	for (unsigned step = 1; step < STEPS; step++) {
		uint64_t now_ns = step * STEP_NS;

		for (; ticked_ns + pace.period_ns <= now_ns; ticked_ns += pace.period_ns) {
			pace_pay_for_capture(&pace, rules);
			pace_pay(&pace, rules->analysis_ns);
			outcome.samples++;
		}

		uint64_t period_ns = pace.period_ns;

		if (sick_half_minutes >> (step / 300) & 1) {
			enum burst_answer answer = pace_burst(&pace, rules, now_ns);

			outcome.bursts += answer == BURST_STARTED;
			outcome.refusals += answer == BURST_REFUSED;
		}
		pace_update(&pace, rules, now_ns);
		if (pace.period_ns != period_ns)
			ticked_ns = now_ns;
		spent_ns[step] = pace.cost_ns;

		uint64_t minute_ns = pace.cost_ns - spent_ns[step - MIN(step, STEPS_PER_MINUTE)];

		outcome.worst_share = MAX(outcome.worst_share, ns_to_seconds(minute_ns) / 60);
	}
	return outcome;
}

START_TEST(no_minute_spends_more_than_the_budget)
{
	uint64_t seed = 8;

	for (int i = 0; i < 200; i++) {
		struct pace_rules rules = defaults;

		rules.budget = 0.0002 * (double)(1 + unit_random(&seed) % 100);
		rules.base_period_ns = NS_PER_S / (1 + unit_random(&seed) % 200);
		rules.burst_period_ns = NS_PER_S / (1 + unit_random(&seed) % 2000);
		rules.analysis_ns = unit_random(&seed) % (200 * NS_PER_US);
		ck_assert_double_le(simulate(&rules, unit_random(&seed)).worst_share, rules.budget);
	}
}
END_TEST

START_TEST(sick_work_gets_most_of_the_budget_and_then_refusals)
{
	struct outcome sick = simulate(&defaults, UINT64_MAX);

	ck_assert_double_gt(sick.worst_share, 0.8 * defaults.budget);
	ck_assert_double_le(sick.worst_share, defaults.budget * 11 / 12);
	ck_assert(sick.bursts > 10 && sick.refusals > 10);
}
END_TEST

START_TEST(healthy_work_is_sampled_at_the_base_rate)
{
	struct outcome healthy = simulate(&defaults, 0);

	ck_assert(healthy.samples > 11 * 299 && healthy.samples <= 11 * 300);
	ck_assert_double_lt(healthy.worst_share, 0.001);
}
END_TEST

START_TEST(first_burst_is_granted_and_asking_again_extends_it)
{
	struct pace pace = { 0 };

	pace_start(&pace, &defaults, NS_PER_S);
	ck_assert_int_eq(pace_burst(&pace, &defaults, NS_PER_S), BURST_STARTED);
	ck_assert_int_eq(pace_burst(&pace, &defaults, NS_PER_S + BURST_NS / 2), BURST_NO_NEWS);
	pace_update(&pace, &defaults, NS_PER_S + BURST_NS);
	ck_assert_uint_eq(pace.period_ns, defaults.burst_period_ns);
	pace_update(&pace, &defaults, NS_PER_S + 2 * BURST_NS);
	ck_assert_uint_eq(pace.period_ns, defaults.base_period_ns);
}
END_TEST

START_TEST(restart_does_not_refill_the_bucket)
{
	struct pace pace = { 0 };

	pace_start(&pace, &defaults, NS_PER_S);
	pace_pay(&pace, NS_PER_S);
	pace_start(&pace, &defaults, NS_PER_S);
	ck_assert_int_eq(pace_burst(&pace, &defaults, NS_PER_S), BURST_REFUSED);
	ck_assert_uint_gt(pace.period_ns, defaults.base_period_ns);
}
END_TEST

UNIT_SUITE("pace", no_minute_spends_more_than_the_budget,
	   sick_work_gets_most_of_the_budget_and_then_refusals,
	   healthy_work_is_sampled_at_the_base_rate,
	   first_burst_is_granted_and_asking_again_extends_it, restart_does_not_refill_the_bucket)
