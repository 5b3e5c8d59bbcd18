/* Turns what the rules diagnose into findings: with an owner, named sites, a severity that suits
 * this CPU, and the operator's silences applied. */
#pragma once

#include "daemon/analysis/lookup_schedule.h"

/* What an update works with. The pointers are borrowed. */
struct finding_updates {
	struct finding_table *table;
	struct lookup_schedule *lookups;
	const struct finding_settings *settings;
	struct penalties penalties;
	uint64_t boot_hash;
	struct moment now;
};

/* Brings one kind of a process's findings into line with its rules. */
void finding_update(const struct finding_updates *updates, struct process *process,
		    enum finding_kind kind);

void finding_resolve(const struct finding_updates *updates, struct process *process,
		     enum finding_kind kind, enum outcome outcome);

/* Takes the answer about a finding's sites, for which its announcement has waited. */
void finding_learn(const struct finding_updates *updates, const struct answer *answer);
