/* Decides whether a symptom's share of the samples is past a threshold, and not just by chance.
 *
 * Samples are counted in *rounds* of most of a second. Say that the threshold is 10%, and five
 * rounds of 150 samples have 2%, 30%, 1%, 12% and 19% of hits. A *streak* is the sum of the latest
 * rounds that each came at least halfway, to 5%. The second round is a streak of one, which is only
 * a moment, and proves nothing. The last two are a streak with 15.5% of 300 samples. That is more
 * than two standard errors (3.5 points) above the threshold, so the level is proven. */
#pragma once

#include "daemon/rules/kinds.h"

struct threshold_test {
	struct tally round; /* The open one. */
	struct tally last;
	struct tally streak;
	uint64_t round_began_ns;
	unsigned rounds;
	unsigned streak_rounds;
	unsigned samples_since_hit;
};

/* Adds one sample. Returns true if that closed a round. */
bool threshold_test_add(struct threshold_test *test, const struct kind *kind,
			const struct thresholds *thresholds, const struct symptom *symptom);

enum level threshold_test_proven(const struct threshold_test *test, const struct kind *kind,
				 const struct thresholds *thresholds);

/* The level that the last round came at least halfway to, which is enough to keep a finding up. */
enum level threshold_test_sustained(const struct threshold_test *test, const struct kind *kind,
				    const struct thresholds *thresholds);

/* Whether more samples, soon, could prove a level above this one. */
bool threshold_test_promising(const struct threshold_test *test, const struct kind *kind,
			      const struct thresholds *thresholds, enum level level);

/* The level that a finished count proves, such as all the samples of a process that has ended. */
enum level tally_proven(const struct tally *tally, const struct kind *kind,
			const struct thresholds *thresholds);
