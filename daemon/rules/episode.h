/* One kind of symptom in one process, from its first hit until it has been absent for a while.
 *
 * The process is tested as a whole, and so is one suspect thread by itself, so that healthy
 * threads neither hide a sick one nor share its blame. */
#pragma once

#include "daemon/rules/blame.h"
#include "daemon/rules/threshold_test.h"

/* What one sample shows of one kind. */
struct symptom {
	uint64_t time_ns;
	uint32_t tid;
	struct tally tally;
	enum element element;
	const struct raw_site *raw; /* Set if it is a hit. */
};

/* What a process has done so far, whatever the kind. */
struct past {
	uint64_t samples;
	uint64_t eligible;
	uint64_t ns;
};

struct episode {
	const struct kind *kind;
	/* These outlast the episode, for the next one in the same process. */
	bool has_recurred;   /* An earlier one was reported, so this one is no onset. */
	uint64_t stray_hits; /* Of earlier ones. */
	uint64_t last_hit_ns;
	uint64_t longest_gap_ns;

	bool open;
	uint64_t first_hit_ns;
	struct past before;
	struct tally total;
	enum element element;
	struct blame blame;
	struct threshold_test process;
	struct threshold_test thread;
	uint32_t suspect_tid;
	uint64_t suspect_hit_ns;

	enum level level;
	const char *rule;
	uint64_t supported_ns; /* When the samples last bore the level out. */
	struct tally basis;    /* The samples that did. */
	uint32_t basis_tid;    /* Their thread, or 0 for the whole process. */
};

/* A hit opens the episode. past leaves this sample out. */
void episode_add(struct episode *episode, const struct thresholds *thresholds,
		 const struct past *past, const struct symptom *symptom);

/* Whether a burst of samples from this thread would help to decide. 0 asks for any thread. */
bool episode_wants_samples(const struct episode *episode, const struct thresholds *thresholds,
			   uint32_t tid);

/* Closes the episode if the symptom has been absent for long enough. */
void episode_expire(struct episode *episode, const struct thresholds *thresholds, uint64_t now_ns);

/* The process has ended: judges what was counted, however brief it was. */
void episode_conclude(struct episode *episode, const struct thresholds *thresholds,
		      const struct past *past);

void episode_diagnose(const struct episode *episode, struct diagnosis *ret);
