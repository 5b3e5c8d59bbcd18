#include "daemon/estimates/allowance.h"
#include "tests/unit/unit.h"

#define BUDGET 0.005
#define SAMPLE_NS (250 * NS_PER_MS)
#define TRY_NS (5 * NS_PER_MS)

/* Runs one thread, which tries whenever it may. Returns what that has cost. */
static double run(struct allowance *allowance, struct allowance_rules *rules, unsigned seconds)
{
	static uint64_t now_ns;
	double cost_ns = 0;

	for (uint64_t end_ns = now_ns + seconds * NS_PER_S; now_ns < end_ns; now_ns += SAMPLE_NS) {
		allowance_fill_reserve(rules, SAMPLE_NS);
		allowance_earn(allowance, rules, SAMPLE_NS, now_ns);
		if (!allowance_begin_try(allowance, rules, now_ns))
			continue;
		allowance_pay(allowance, TRY_NS);
		cost_ns += TRY_NS;
	}
	return cost_ns;
}

START_TEST(ten_minutes_of_tries_take_a_twentieth_of_a_percent)
{
	struct allowance_rules rules = { 0 };
	struct allowance allowance = { 0 };

	allowance_rules_set(&rules, BUDGET, false);
	ck_assert_double_eq_tol(run(&allowance, &rules, 600) / 600e9, 0.0005, 0.00003);
}
END_TEST

START_TEST(a_newcomer_has_a_rate_within_seconds)
{
	struct allowance_rules rules = { 0 };
	struct allowance allowance = { 0 };

	allowance_rules_set(&rules, BUDGET, false);
	ck_assert_double_ge(run(&allowance, &rules, 5), 3 * TRY_NS);
}
END_TEST

START_TEST(a_crowd_of_newcomers_is_bounded_and_leaves_others_their_share)
{
	struct allowance_rules rules = { 0 };
	struct allowance steady = { 0 };
	double crowd_ns = 0;

	allowance_rules_set(&rules, BUDGET, false);
	for (unsigned i = 0; i < 200; i++)
		crowd_ns += run(&(struct allowance){ 0 }, &rules, 30);
	ck_assert_double_lt(crowd_ns / 6000e9, 0.0007);
	ck_assert_double_ge(run(&steady, &rules, 600) / 600e9, 0.0004);
}
END_TEST

START_TEST(a_command_earns_no_more_with_many_ranks_than_with_one)
{
	struct allowance_rules rules = { 0 };
	struct allowance allowance = { 0 };
	double cost_ns = 0;

	allowance_rules_set(&rules, 0.02, true);
	for (uint64_t now_ns = 0; now_ns < 100 * NS_PER_S; now_ns += 10 * NS_PER_MS) {
		for (unsigned rank = 0; rank < 64; rank++)
			allowance_earn(&allowance, &rules, 10 * NS_PER_MS, now_ns);
		if (allowance_begin_try(&allowance, &rules, now_ns)) {
			allowance_pay(&allowance, TRY_NS);
			cost_ns += TRY_NS;
		}
	}
	ck_assert_double_eq_tol(cost_ns / 100e9, 0.015, 0.001);
}
END_TEST

UNIT_SUITE("allowance", ten_minutes_of_tries_take_a_twentieth_of_a_percent,
	   a_newcomer_has_a_rate_within_seconds,
	   a_crowd_of_newcomers_is_bounded_and_leaves_others_their_share,
	   a_command_earns_no_more_with_many_ranks_than_with_one)
