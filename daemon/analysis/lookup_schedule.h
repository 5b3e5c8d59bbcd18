/* Decides what to ask the resolver and when. A question costs a thread's wake-up, and symbols cost
 * a process, so brief and healthy processes are spared them. */
#pragma once

#include "daemon/analysis/processes.h"
#include "daemon/resolver/resolver.h"

/* The owner fills in the first three fields. The rest starts zeroed. */
struct lookup_schedule {
	struct asker asker;
	bool symbols;
	bool name_sites_last;

	unsigned open; /* Questions that have no answer yet. */
	uint64_t last_ticket;
	uint64_t hot_sites_due_ns;
	uint64_t hot_sites_pause_ns;
};

/* After a sample: asks what has become worth knowing about the process. */
void look_up_process(struct lookup_schedule *schedule, struct process *process);

/* Asks for the functions that its opportunities may lie in, if that is due. */
void look_up_functions(struct lookup_schedule *schedule, struct process *process);

/* Asks whether a process that gives no samples still runs the same program, if that is due. */
void look_up_image(struct lookup_schedule *schedule, struct process *process, uint64_t now_ns);

/* Asks for the names of the busiest processes' hot sites, if that is due. */
void look_up_hot_sites(struct lookup_schedule *schedule, struct process_table *table,
		       uint64_t now_ns);

/* Asks for those that are still missing, a batch at a time. */
void look_up_last_hot_sites(struct lookup_schedule *schedule, struct process_table *table);

/* Asks for the names of a finding's site and then its suspects. Returns the answer's ticket,
 * or 0 if there will be none. */
uint64_t look_up_finding(struct lookup_schedule *schedule, struct process *process,
			 const struct raw_site *const raw_sites[], unsigned count);
