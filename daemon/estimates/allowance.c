#include "daemon/estimates/allowance.h"

/* At the default budgets, 0.04% of a CPU in the daemon and 1.5% under `stat`. */
#define DAEMON_SHARE_OF_BUDGET 0.08
#define COMMAND_SHARE_OF_BUDGET 0.75

#define GRANT_NS 60e6
#define RESERVE_MAX_NS (4 * GRANT_NS)
#define RESERVE_PACE 0.25 /* It fills at this share of the pace of all earnings. */
#define BALANCE_MAX_NS 20e6
#define SAMPLE_AGE_MAX_NS NS_PER_S

void allowance_rules_set(struct allowance_rules *rules, double budget, bool for_command)
{
	if (rules->share == 0)
		rules->reserve_ns = RESERVE_MAX_NS;
	rules->share = budget * (for_command ? COMMAND_SHARE_OF_BUDGET : DAEMON_SHARE_OF_BUDGET);
	rules->cpus_max = for_command ? 1 : 4;
	rules->grant_pace = for_command ? 1 : 8;
	rules->pause_ns = for_command ? 12 * NS_PER_MS : 900 * NS_PER_MS;
}

void allowance_fill_reserve(struct allowance_rules *rules, uint64_t sampled_ns)
{
	rules->reserve_ns =
		MIN(rules->reserve_ns + RESERVE_PACE * rules->share * (double)sampled_ns,
		    RESERVE_MAX_NS);
}

/* The part of a sample's time that earns. */
static uint64_t earning_time_ns(struct allowance *allowance, const struct allowance_rules *rules,
				uint64_t sampled_ns, uint64_t now_ns)
{
	uint64_t from_ns = MAX(allowance->earned_until_ns, now_ns - MIN(now_ns, SAMPLE_AGE_MAX_NS));
	uint64_t wall_ns = MIN(sampled_ns / rules->cpus_max, now_ns - MIN(now_ns, from_ns));

	allowance->earned_until_ns = from_ns + wall_ns;
	return wall_ns * rules->cpus_max;
}

void allowance_earn(struct allowance *allowance, struct allowance_rules *rules, uint64_t sampled_ns,
		    uint64_t now_ns)
{
	double earned_ns =
		rules->share * (double)earning_time_ns(allowance, rules, sampled_ns, now_ns);

	/* Whoever has drawn more than is left waits, so there is always some for a newcomer. */
	if (allowance->balance_ns <= 0 &&
	    allowance->granted_ns < MIN(GRANT_NS, rules->reserve_ns)) {
		double grant_ns = MIN(rules->grant_pace * earned_ns, rules->reserve_ns);

		rules->reserve_ns -= grant_ns;
		allowance->granted_ns += grant_ns;
		earned_ns += grant_ns;
	}
	allowance->balance_ns = MIN(allowance->balance_ns + earned_ns, BALANCE_MAX_NS);
}

bool allowance_begin_try(struct allowance *allowance, const struct allowance_rules *rules,
			 uint64_t now_ns)
{
	if (allowance->balance_ns <= 0 || now_ns < allowance->next_try_ns)
		return false;
	allowance->next_try_ns = now_ns + rules->pause_ns;
	return true;
}
