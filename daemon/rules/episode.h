/* One kind of symptom, from its first hit until it has been absent for a while.
 *
 * All of the samples are tested together, and so are those of one suspect thread by themselves, so
 * that healthy threads neither hide a sick one nor share its blame. */
#pragma once

#include "daemon/rules/blame.h"
#include "daemon/rules/takeover.h"
#include "daemon/rules/threshold_test.h"

/* The samples so far, whatever they showed. */
struct past {
	uint64_t samples;
	uint64_t eligible;
	uint64_t ns;
};

/* Whose samples would help to decide. */
enum interest { INTEREST_NONE, INTEREST_THREAD, INTEREST_ALL };

struct tests {
	struct threshold_test share;
	struct takeover takeover;
};

/* What outlasts an episode, for the next one. */
struct episode_memory {
	uint64_t last_hit_ns;
	uint64_t longest_gap_ns;
	uint64_t stray_failures; /* Hits that looked like a failure, and raised no alert. */
	uint64_t clean;		 /* Samples, since the episode opened or last had an alert's hit. */
	bool unobserved;	 /* It was not seen to end. */
};

/* Starts as all zeros but for kind. */
struct episode {
	const struct kind *kind;
	struct episode_memory memory;

	bool open;
	bool concluded;
	uint64_t first_hit_ns;
	uint64_t last_sample_ns;
	struct past before;
	struct tally total;
	uint64_t samples_since_hit;
	enum element element;
	struct blame blame;
	struct tests all;
	struct tests thread;
	uint32_t suspect_tid;
	uint64_t suspect_hit_ns;

	enum level level;
	const char *rule;
	uint64_t supported_ns; /* When the samples last bore the level out. */
	struct tally basis;    /* The samples that did. */
	uint32_t basis_tid;    /* Their thread, or 0 for all. */
};

/* A hit opens the episode. past leaves this sample out. */
void episode_add(struct episode *episode, const struct thresholds *thresholds,
		 const struct past *past, const struct symptom *symptom);

enum interest episode_interest(const struct episode *episode, const struct thresholds *thresholds);

/* Whether its hits have been explained, and outweighed by clean work. */
bool episode_is_harmless(const struct episode *episode, const struct thresholds *thresholds);

/* Whether the few hits of one process fit what its pool has been found to have. */
bool episode_resembles(const struct episode *episode, const struct episode *pooled);

/* Closes the episode if the symptom has gone, or the samples have. */
void episode_expire(struct episode *episode, const struct thresholds *thresholds, uint64_t now_ns);

/* No more samples will come: judges what was counted, however brief it was. unbroken says that
 * they covered the whole run at one rate. */
void episode_conclude(struct episode *episode, const struct thresholds *thresholds,
		      const struct past *past, bool unbroken);

void episode_diagnose(const struct episode *episode, struct diagnosis *ret);
