/* Turns what the rules diagnose into findings: with an owner, named sites, a severity that suits
 * this CPU, and the operator's silences applied. */
#pragma once

#include "daemon/analysis/lookup_schedule.h"
#include "daemon/analysis/moment.h"
#include "daemon/analysis/programs.h"

/* What an update works with. The pointers are borrowed. */
struct finding_updates {
	struct finding_table *table;
	struct lookup_schedule *lookups;
	struct stacks *stacks;
	const struct finding_settings *settings;
	struct penalties penalties;
	uint64_t boot_hash;
	bool sampling; /* If not, nothing is observed. */
	struct moment now;
};

/* Brings one kind of a program's findings into line with its rules. */
void finding_update(const struct finding_updates *updates, struct program *program,
		    enum finding_kind kind);

/* Call before a process moves to another program. The findings that bear its name go with it, or
 * end if that program has its own. */
void findings_follow(const struct finding_updates *updates, struct process *process,
		     struct program *to);

/* Takes the answer about a finding's sites, for which its announcement has waited. */
void finding_learn(const struct finding_updates *updates, const struct answer *answer);

/* For new settings: a finding that has ended names the silence that would now mute it. */
void findings_silence_resolved(const struct finding_updates *updates);
