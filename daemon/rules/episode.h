/* One kind of symptom in one process, from its first hit until it has been absent for a while.
 *
 * A solver blows up at 10:00:00. The first sample with a NaN opens an episode. Its family of rules
 * asks for more samples, and two seconds later proves the level `critical`. The solver restarts
 * from a checkpoint at 10:05:00. The level is held until resolve_after has passed without a hit,
 * and at 10:05:30 the episode closes.
 *
 * This file keeps that course, and the site to blame. rule_family.h says what the samples prove.
 * Beside all the samples together, a family judges those of one thread by themselves, so that
 * healthy threads neither hide a sick one nor share its blame. That is the thread *in focus*. */
#pragma once

#include "daemon/rules/blame.h"
#include "daemon/rules/time_rule.h"
#include "daemon/rules/value_rule.h"

/* This many clean samples show that a program is doing some work right. */
#define CLEAN_SAMPLES 5

/* What outlasts an episode, for the next one. */
struct episode_memory {
	uint64_t last_hit_ns;
	uint64_t longest_gap_ns; /* Between two hits. */
	uint64_t clean;		 /* Samples, since the episode opened or last had an alert's hit. */
	bool unobserved;	 /* It was not seen to end. */
};

union family_state {
	struct value_state value;
	struct time_state time;
};

/* Starts as all zeros but for kind. */
struct episode {
	const struct kind *kind;
	struct episode_memory memory;
	union family_state state;

	bool open;
	bool concluded;
	uint64_t first_hit_ns;
	uint64_t last_sample_ns;
	struct past before; /* The process's samples before the first hit. */
	struct tally total; /* And from it on. */
	uint64_t samples_since_hit;
	enum element element;
	struct blame blame;
	uint32_t focus_tid;
	uint64_t focus_hit_ns;

	enum level level;
	enum rule rule;
	uint64_t supported_ns; /* When the samples last bore the level out. */
	struct tally basis;    /* The samples that did. */
	uint32_t basis_tid;    /* Their thread, or 0 for all. */
};

/* A hit opens the episode. past leaves this sample out. Completes the symptom. */
void episode_add(struct episode *episode, const struct thresholds *thresholds,
		 const struct past *past, struct symptom *symptom);

enum interest episode_interest(const struct episode *episode, const struct thresholds *thresholds);

/* Whether its hits have been explained, so that they do not stand in the way of `healthy`. */
bool episode_is_harmless(const struct episode *episode, const struct thresholds *thresholds);

/* Whether the few hits of one process fit what has been found in its whole program. */
bool episode_resembles(const struct episode *episode, const struct episode *pooled);

/* Closes the episode if the symptom has gone, or the samples have. */
void episode_expire(struct episode *episode, const struct thresholds *thresholds, uint64_t now_ns);

/* No more samples will come: judges what was counted, however brief it was. unbroken says that
 * they covered the whole run at one rate. */
void episode_conclude(struct episode *episode, const struct thresholds *thresholds,
		      const struct past *past, bool unbroken);

void episode_diagnose(const struct episode *episode, struct diagnosis *ret);

/* The rest is for the families. */

/* Makes the ruling the episode's level at once. */
void episode_adopt(struct episode *episode, struct ruling ruling, uint64_t now_ns);

/* Raises the level at once, but lowers it only after it has long gone without support. sustained is
 * the level that recent samples come close to. */
void episode_review(struct episode *episode, const struct thresholds *thresholds,
		    struct ruling ruling, enum level sustained, uint64_t now_ns);

/* For a hit: puts its thread in focus, unless the one in focus still looks sick and has had a hit
 * lately. Returns whether the focus moved. */
bool episode_move_focus(struct episode *episode, const struct symptom *hit, bool looks_sick);

/* With no second round to confirm it, a share must have lasted a good part of the run. */
bool episode_covers_run(const struct episode *episode, const struct past *past);
