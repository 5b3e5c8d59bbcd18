/* The part of a snapshot's status that is about the daemon itself: its clock, scope, settings,
 * reloads and cost. */
#pragma once

#include <vecmond/snapshot.h>

struct settings;
struct supervisor;

/* Starts as all zeros. */
struct status_keeper {
	struct snapshot_status lasting;
	uint64_t sizes_due_ns;
};

/* Settings were taken, at the start or at a reload. Warns if the scope is narrower than
 * it seems. */
void status_loaded(struct status_keeper *keeper, const struct settings *settings);

void status_refused(struct status_keeper *keeper, const struct problem *problem);

void status_fill(struct status_keeper *keeper, const struct supervisor *supervisor,
		 struct snapshot_status *ret);
