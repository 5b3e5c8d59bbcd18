/* Every rule's view of one process: hands each sample to them, and asks each for its diagnosis. */
#pragma once

#include "daemon/rules/episode.h"
#include "daemon/rules/fallback.h"
#include "daemon/rules/fp_mode.h"

/* What the same program did in an earlier run. */
struct baseline_match {
	bool looked_up;
	bool exists;
	bool same_arguments;
	struct vector_use use;
};

/* Starts as all zeros. */
struct process_rules {
	struct past past;		      /* Of the samples that had registers. */
	struct episode *episodes[KIND_COUNT]; /* Made at the first hit: most processes have none. */
	struct mode_watch modes;
	struct vector_use_sums use;
	struct baseline_match match; /* Filled in by the caller. */
	bool has_fallen_back;
};

/* For a sample in user mode. Returns whether a burst of samples would help to decide. */
bool process_rules_add(struct process_rules *rules, const struct thresholds *thresholds,
		       const struct capture *capture, const struct observation *observation);

/* Whether some fault is suspected and not yet decided. */
bool process_rules_undecided(const struct process_rules *rules,
			     const struct thresholds *thresholds);

/* The process has ended: judges what was counted so far. */
void process_rules_conclude(struct process_rules *rules, const struct thresholds *thresholds);

void process_rules_diagnose(struct process_rules *rules, enum finding_kind kind,
			    const struct thresholds *thresholds, uint64_t now_ns,
			    struct diagnosis *ret);

/* Whether the process has had a symptom or left the default mode. */
bool process_rules_has_symptoms(const struct process_rules *rules);

void process_rules_done(struct process_rules *rules);
