/* The sampler's CPUs: which of them the back end ticks on, how fast, and their totals. */
#pragma once

#include "collectors/registers/backend.h"
#include "collectors/registers/pace.h"
#include "collectors/registers/suspects.h"

/* The sampler fills in the first five fields. The rest starts zeroed. */
struct sampled_cpus {
	const struct host *host;
	struct cpu_choice wanted;
	struct pace_rules rules;
	const struct register_backend *backend; /* NULL if none is open. */
	void *state;

	struct problem failure; /* Of the first wanted CPU that is not sampled. */
	struct problem caveat;	/* Of those that are. */
	unsigned batch;		/* Captures since the last sampled_cpus_pay_for_analysis(). */
	struct sampled_cpu *each;
	unsigned count;
};

/* Gives every online CPU its totals. */
int sampled_cpus_grow(struct sampled_cpus *cpus);

/* These four need a back end. The first adds the wanted CPUs and removes the others. The second
 * collects what was lost, and removes the CPUs that have stopped ticking. */
void sampled_cpus_adjust(struct sampled_cpus *cpus, uint64_t now_ns);
void sampled_cpus_check(struct sampled_cpus *cpus);
void sampled_cpus_remove_all(struct sampled_cpus *cpus);
void sampled_cpus_count_capture(struct sampled_cpus *cpus, const struct capture *capture,
				enum miss miss);

/* Each CPU pays for the analysis of its own captures, wherever that ran. */
void sampled_cpus_pay_for_analysis(struct sampled_cpus *cpus, uint64_t spent_ns);

void sampled_cpus_charge(struct sampled_cpus *cpus, unsigned cpu, uint64_t cost_ns);

/* Returns whether any CPU is in a burst. */
bool sampled_cpus_update_paces(struct sampled_cpus *cpus, uint64_t now_ns);

void sampled_cpus_burst(struct sampled_cpus *cpus, unsigned cpu, uint64_t now_ns);
void sampled_cpus_follow(struct sampled_cpus *cpus, unsigned cpu, const struct suspect *suspect,
			 uint64_t now_ns);

/* Counts the busy time that no tick covers as unobserved. */
void sampled_cpus_account_for_rest(struct sampled_cpus *cpus);

bool sampled_cpus_any(const struct sampled_cpus *cpus);
const struct sampler_totals *sampled_cpus_totals(const struct sampled_cpus *cpus, unsigned cpu);

void sampled_cpus_clear(struct sampled_cpus *cpus);
