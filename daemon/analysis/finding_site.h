/* Gives a finding its site, and the sites that may be its cause. */
#pragma once

#include "daemon/analysis/lookup_schedule.h"

/* raw is the instruction that the rule blames, or NULL. Returns the ticket of the question that
 * will bring the sites' names, or 0 if there is none. */
uint64_t finding_site_choose(struct finding *finding, struct process *process,
			     const struct raw_site *raw, struct lookup_schedule *schedule,
			     struct string_table *strings);

/* Takes the answer to that question. */
void finding_site_learn(struct finding *finding, const struct answer *answer,
			struct string_table *strings);
