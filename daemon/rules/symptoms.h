/* The episodes of one process, or of all the processes of a program together. */
#pragma once

#include "daemon/rules/episode.h"

/* Starts as all zeros. */
struct symptoms {
	struct past past;		      /* Of the samples that had registers. */
	struct episode *episodes[KIND_COUNT]; /* Made at the first hit: most have none. */
	bool pooled; /* Single threads and matters of policy are left to each process. */
};

/* Returns the kinds that the sample was a hit of, as bits. */
unsigned symptoms_add(struct symptoms *symptoms, const struct thresholds *thresholds,
		      const struct sample *sample);

/* The episode of this kind if it is open, else NULL. */
const struct episode *symptoms_episode(const struct symptoms *symptoms, enum finding_kind kind);

bool symptoms_any(const struct symptoms *symptoms);

/* Whether more samples like those of this thread would help to decide. Kinds that the pool has
 * found to be as bad as can be are left out. */
enum interest symptoms_interest(const struct symptoms *symptoms, const struct symptoms *pool,
				const struct thresholds *thresholds, uint32_t tid);

void symptoms_conclude(struct symptoms *symptoms, const struct thresholds *thresholds,
		       bool unbroken);

void symptoms_diagnose(struct symptoms *symptoms, enum finding_kind kind,
		       const struct thresholds *thresholds, uint64_t now_ns, struct diagnosis *ret);

void symptoms_forget(struct symptoms *symptoms, enum finding_kind kind);
void symptoms_done(struct symptoms *symptoms);
