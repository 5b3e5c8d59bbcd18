/* Every rule's view of one process: hands each sample to them, and asks each for its diagnosis. */
#pragma once

#include "daemon/analysis/rules/episode.h"
#include "daemon/analysis/rules/fallback.h"
#include "daemon/analysis/rules/fp_mode.h"

/* What the same program did in an earlier run. */
struct precedent {
	bool looked_up;
	bool exists;
	bool same_arguments;
	struct profile profile;
};

/* Starts as all zeros. */
struct examination {
	struct past past;		      /* Of the samples that had registers. */
	struct episode *episodes[KIND_COUNT]; /* Made at the first hit: most processes have none. */
	struct mode_watch modes;
	struct profile_sums profile;
	struct precedent precedent; /* Filled in by the caller. */
	bool has_fallen_back;
};

/* For a sample in user mode. Returns whether a burst of samples would help to decide. */
bool examination_add(struct examination *examination, const struct thresholds *thresholds,
		     const struct capture *capture, const struct observation *observation);

/* Whether some fault is suspected and not yet decided. */
bool examination_undecided(const struct examination *examination,
			   const struct thresholds *thresholds);

/* The process has ended: judges what was counted so far. */
void examination_conclude(struct examination *examination, const struct thresholds *thresholds);

void examination_diagnose(struct examination *examination, enum finding_kind kind,
			  const struct thresholds *thresholds, uint64_t now_ns,
			  struct diagnosis *ret);

/* Whether the process has had a symptom or left the default mode. */
bool examination_has_symptoms(const struct examination *examination);

void examination_done(struct examination *examination);
