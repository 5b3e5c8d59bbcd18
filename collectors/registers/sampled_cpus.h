/* The sampler's CPUs: which of them the back end ticks on, how fast, and their totals. */
#pragma once

#include "collectors/registers/backend.h"
#include "collectors/registers/pace.h"

/* The sampler fills in the first five fields. The rest starts zeroed. */
struct roster {
	const struct host *host;
	struct cpu_choice wanted;
	struct pace_rules rules;
	const struct register_backend *backend; /* NULL if none is open. */
	void *state;

	struct problem failure; /* Of the first wanted CPU that is not sampled. */
	struct problem caveat;	/* Of those that are. */
	unsigned batch;		/* Captures since the last roster_pay_for_analysis(). */
	struct sampled_cpu *cpus;
	unsigned cpu_count;
};

/* Gives every online CPU its totals. */
int roster_grow(struct roster *roster);

/* These four need a back end. The first adds the wanted CPUs and removes the others. The second
 * collects what was lost, and removes the CPUs that have stopped ticking. */
void roster_follow(struct roster *roster, uint64_t now_ns);
void roster_check(struct roster *roster);
void roster_remove_all(struct roster *roster);
void roster_count_capture(struct roster *roster, const struct capture *capture, enum miss miss);

/* Each CPU pays for the analysis of its own captures, wherever that ran. */
void roster_pay_for_analysis(struct roster *roster, uint64_t spent_ns);

/* Returns whether any CPU is in a burst. */
bool roster_update_paces(struct roster *roster, uint64_t now_ns);

void roster_burst(struct roster *roster, unsigned cpu, uint64_t now_ns);

/* Counts the busy time that no tick covers as unobserved. */
void roster_account_for_rest(struct roster *roster);

bool roster_samples_any(const struct roster *roster);
const struct sampler_totals *roster_totals(const struct roster *roster, unsigned cpu);

void roster_clear(struct roster *roster);
