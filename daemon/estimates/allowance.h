/* How much CPU time some processes may spend on tries. Pure.
 *
 * They earn it with their own sampled time, so nobody's tries are paid for by another user. A
 * newcomer would wait minutes for its first figure, so it also draws a grant from a reserve that
 * all of the host's time fills. */
#pragma once

#include <vecmond/base.h>

struct allowance_rules {
	double share; /* Of sampled time. */
	/* Ranks that wait for each other are all held up while a replay has the CPU of one. So a
	 * team earns with the time of at most this many CPUs. */
	unsigned cpus_max;
	double grant_pace; /* A grant is drawn this many times as fast as time is earned. */
	uint64_t pause_ns; /* Between two tries. More of them would hardly cut the error. */
	double reserve_ns; /* What is left for grants. */
};

/* Starts as all zeros. */
struct allowance {
	double balance_ns; /* A try is paid for afterwards, so this can be below 0. */
	double granted_ns;
	uint64_t earned_until_ns; /* The wall time that its earnings have used up. */
	uint64_t next_try_ns;
};

/* budget is the setting of that name. A command under `stat` gets far more of it, since it may run
 * for only a few seconds. */
void allowance_rules_set(struct allowance_rules *rules, double budget, bool for_command);

/* Takes the weight of each sample, whoever's it is. */
void allowance_fill_reserve(struct allowance_rules *rules, uint64_t sampled_ns);

void allowance_earn(struct allowance *allowance, struct allowance_rules *rules, uint64_t sampled_ns,
		    uint64_t now_ns);

/* Whether a try may begin now. If so, the next has to wait. */
bool allowance_begin_try(struct allowance *allowance, const struct allowance_rules *rules,
			 uint64_t now_ns);

static inline void allowance_pay(struct allowance *allowance, uint64_t cost_ns)
{
	allowance->balance_ns -= (double)cost_ns;
}
