/* Every rule's view of one process: hands each sample to them, asks each for its diagnosis, and
 * knows whether the samples so far are enough to call the process healthy. */
#pragma once

#include "daemon/rules/fallback.h"
#include "daemon/rules/fp_mode.h"
#include "daemon/rules/nan_search.h"
#include "daemon/rules/slow_library.h"
#include "daemon/rules/symptoms.h"

/* What the same program did in an earlier run. */
struct baseline_match {
	bool looked_up;
	bool exists;
	bool same_arguments;
	struct vector_use use;
};

/* Starts as all zeros. */
struct process_rules {
	struct symptoms symptoms;
	uint64_t last_ns;    /* Of its latest sample. */
	uint64_t threads[8]; /* A bit for each thread that was sampled, by its id. */
	struct nan_search search;
	struct mode_watch modes;
	struct vector_use_sums use;
	struct baseline_match match; /* Filled in by the caller. */
	struct library_use slow;
	bool has_fallen_back;
	unsigned hit_kinds; /* Of its latest sample, as bits. */
	bool concluded;
};

/* For a sample in user mode. */
void process_rules_add(struct process_rules *rules, const struct thresholds *thresholds,
		       const struct sample *sample);

/* Whether more samples like those of this thread would help to decide. pool is its program's. */
enum interest process_rules_interest(const struct process_rules *rules, const struct symptoms *pool,
				     const struct thresholds *thresholds, uint32_t tid);

/* Whether NaN or Inf is being tested for, and most samples have no arithmetic that could show it.
 */
bool process_rules_seldom_compute(const struct process_rules *rules);

/* Whether a short burst would complete the samples for a verdict or, in a process that does much
 * arithmetic, the clean past that an onset is told from. */
bool process_rules_lack_samples(const struct process_rules *rules,
				const struct thresholds *thresholds);

/* Whether the samples could have shown a fault, are recent, and leave no suspicion open. */
bool process_rules_vouch(const struct process_rules *rules, const struct thresholds *thresholds,
			 uint64_t now_ns);

/* The process has ended. See episode_conclude(). */
void process_rules_conclude(struct process_rules *rules, const struct thresholds *thresholds,
			    bool unbroken);

void process_rules_diagnose(struct process_rules *rules, enum finding_kind kind,
			    const struct thresholds *thresholds, uint64_t now_ns,
			    struct diagnosis *ret);

/* Whether the process has a symptom or has left the default mode. */
bool process_rules_has_symptoms(const struct process_rules *rules);
