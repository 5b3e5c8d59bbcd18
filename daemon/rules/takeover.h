/* Decides whether NaN, or Inf, has taken over a computation, whatever its bits say.
 *
 * Suppose that samples of one multiply instruction show these values, N for NaN and 1 for a number:
 *
 *     image tiles, some of them empty:   N N 1 N 1 1 N N N 1 N 1 ...
 *     a model whose weights are spoiled: 1 1 1 N N N N N N N N N ...
 *
 * When an instruction that has met a NaN meets a number again, that is a *recovery*. The hits
 * between two recoveries are a *run*. The tiles have many short runs. The model has one that never
 * ends. A takeover is a run that fills most of the arithmetic, and is far longer than any that has
 * ended. Several recoveries in a row are a *comeback*, and a program that keeps coming back is
 * trying things out or has gaps in its data, so much more is asked of its runs. */
#pragma once

#include "daemon/rules/kinds.h"
#include "daemon/rules/majority.h"

/* The longest of the runs that ended unproven. */
struct longest_run {
	uint64_t hits;
	uint64_t ns;
};

/* How often the program came back from values that looked like a failure, and from others. */
struct comebacks {
	uint64_t from_failed;
	uint64_t from_other;
};

/* Starts as all zeros. */
struct takeover {
	uint16_t sites[256]; /* Fingerprints of the instructions that have had a hit. */

	struct tally run; /* From its first hit on. */
	uint64_t began_ns;
	uint64_t last_hit_ns;
	struct file_vote main;
	bool is_explained; /* Its values look harmless, or could be missing data. */
	bool proven;

	uint64_t clean_between_runs; /* Eligible samples. */
	bool has_recovered;
	unsigned recoveries_in_a_row;
	bool last_run_looked_failed;
	struct comebacks comebacks;
	struct longest_run ended;
	struct longest_run ended_failed; /* Of those that looked like a failure. */
	struct tally longest; /* Of the runs that could be a takeover, up to its last hit. */
};

/* was_clean says that the program had done clean arithmetic before its first hit. */
void takeover_add(struct takeover *takeover, const struct kind *kind,
		  const struct thresholds *thresholds, const struct symptom *symptom,
		  bool was_clean);

/* Drops the run, and keeps what earlier ones have taught. */
void takeover_restart(struct takeover *takeover);

/* Whether the program has come back several times from values that looked like a failure. */
bool takeover_keeps_coming_back(const struct takeover *takeover);

/* Whether the run is long enough to keep a finding up. */
bool takeover_sustained(const struct takeover *takeover, const struct thresholds *thresholds);

/* Whether it is also clearly longer than any that has ended, be it proven or not. */
bool takeover_is_unusual(const struct takeover *takeover, const struct thresholds *thresholds);

/* Whether more samples, soon, could prove it. */
bool takeover_promising(const struct takeover *takeover, const struct kind *kind,
			const struct thresholds *thresholds);

/* For a process that has ended: whether it ended in a failure that lasted long enough, and only
 * had too few samples to prove it. */
bool takeover_lasted_to_the_end(const struct takeover *takeover, const struct kind *kind);
