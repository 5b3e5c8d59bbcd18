/* What has changed between a saved run and this one, and whether that is more than noise. Pure.
 *
 * Noise is two standard errors of the samples and estimates behind a figure. To that comes 5% for a
 * time or a rate, since two runs of one program on one host often differ by so much. */
#pragma once

#include "daemon/analysis/baselines.h"
#include "daemon/commands/stat/run_summary.h"

#define CHANGED_FUNCTIONS_MAX 5
#define CHANGES_MAX (4 + WIDTH_COUNT + CHANGED_FUNCTIONS_MAX)

/* What --baseline reads from a report. Starts zeroed. */
struct saved_run {
	struct baselines baselines; /* For the fallback rule. */
	struct run_summary summary;
};

void saved_run_done(struct saved_run *saved);

/* Borrows both runs. */
struct comparison {
	const struct run_summary *before;
	const struct run_summary *after;
	bool same_programs; /* Most of this run's time was in programs that the saved one has. */
	/* Whether the fallback rule had a baseline for the programs that took most of the time. If
	 * not, that it found nothing means nothing. */
	bool fits;
};

/* learnt are the baselines of this run, which tell its programs as the fallback rule does. */
struct comparison comparison_make(const struct saved_run *saved, const struct run_summary *after,
				  const struct baselines *learnt);

/* The same program in another run, or NULL. */
const struct program_summary *run_find_program(const struct run_summary *run,
					       const struct program_summary *program);

enum figure {
	FIGURE_ELAPSED,
	FIGURE_CPU_TIME,
	FIGURE_FLOPS,
	FIGURE_FLOP_RATE,
	FIGURE_WIDTH,
	FIGURE_FUNCTION,
};

struct change {
	enum figure figure;
	const char *name; /* Of a width or a function. Otherwise NULL. */
	/* NaN if it is unknown. For a function that a run does not list, the most that it can have
	 * taken there. */
	double before, after;
	bool before_is_bound, after_is_bound;
	bool within_noise; /* False if either is unknown. */
};

struct changes {
	struct change items[CHANGES_MAX];
	size_t count;
};

/* Compares one program's figures in the two runs, or those of the whole runs. */
struct changes changes_between(const struct comparison *comparison, const struct figures *before,
			       const struct figures *after);
