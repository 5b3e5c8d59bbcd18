/* What the daemon remembers across restarts: baselines and findings in state.json, and the history
 * beside it. Decides when to save. A failure is logged once and never stops the daemon. */
#pragma once

#include "daemon/state/state_file.h"

#include <limits.h>

struct analysis;
struct history;

struct persistence {
	char directory[PATH_MAX];
	struct analysis *analysis;
	struct history *history;
	struct state_file file;
	struct state_file history_file;
	uint64_t saved_ns;
	uint64_t saved_generation;
	uint64_t history_saved_ns;
	struct problem load_problem;
	struct problem save_problem;
};

/* Borrows analysis and history, and loads into them. */
void persistence_load(struct persistence *store, const char *directory, struct analysis *analysis,
		      struct history *history);

/* Saves soon after there is news, and now and then without. */
void persistence_save_if_due(struct persistence *store, uint64_t now_ns);

void persistence_save(struct persistence *store);

/* The reason is empty if all is well. */
const struct problem *persistence_problem(const struct persistence *store);
