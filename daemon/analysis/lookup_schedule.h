/* Decides what to ask the resolver and when, and files the answers. A question costs a thread's
 * wake-up, and symbols cost a process, so brief and healthy processes are spared them. */
#pragma once

#include "daemon/analysis/asker.h"
#include "daemon/analysis/process.h"
#include "daemon/resolver/resolver.h"

/* The owner fills in the first three fields. The rest starts zeroed. */
struct lookup_schedule {
	struct asker asker;
	bool symbols;
	bool names_all; /* Also processes that are brief, healthy or have ended get their names. */

	unsigned open; /* Questions that have no answer yet. */
	uint64_t last_ticket;
	uint64_t batch_ns; /* When the latest batch of names that could wait was asked for. */
	uint64_t batch_pause_ns;
};

/* After a sample: asks what has become worth knowing about the process. */
void look_up_process(struct lookup_schedule *schedule, struct process *process);

/* Asks for the functions in its table of time, if that is due. Returns true if it has to ask but
 * cannot yet, so that a process that has ended must be kept waiting. */
bool look_up_functions(struct lookup_schedule *schedule, struct process *process, uint64_t now_ns);

/* Asks whether a process that gives no samples still runs the same program, if that is due. */
void look_up_image(struct lookup_schedule *schedule, struct process *process, uint64_t now_ns);

/* Asks for the names of a finding's site and then its suspects. Returns the answer's ticket,
 * or 0 if there will be none. */
uint64_t look_up_finding(struct lookup_schedule *schedule, struct process *process,
			 const struct raw_site sites[], unsigned count);

/* Takes every answer, and files all but the names of a finding's sites. process is NULL if it has
 * been forgotten since. */
void lookups_learn(struct lookup_schedule *schedule, struct process *process,
		   const struct answer *answer, struct string_table *strings);

bool answer_is_for_a_finding(const struct answer *answer);
