/* One row for each kind of finding. No other code asks which kind it has. */
#pragma once

#include "daemon/rules/diagnosis.h"
#include "daemon/rules/nature.h"

struct process_rules;
struct thresholds;

/* What a finding's site is. */
enum place { PLACE_INSTRUCTION, PLACE_AFTER_WIDE_CODE, PLACE_MODE };

struct kind {
	void (*word)(struct finding *);
	enum place place;

	/* For a kind that single samples show. Without lanes, a hit is one lane. */
	struct lane_hits (*hits)(const struct sample *);
	bool has_lanes;
	/* The level of a share of hits, and the worst there is. A kind without one is a matter of
	 * policy: a few hits are enough, and they need no registers. */
	enum level (*grade)(const struct tally *, const struct thresholds *, enum bar);
	enum level worst;

	/* For a special value, which is judged by its share of the arithmetic and not of the time.
	 */
	enum nature (*nature)(const struct tally *);
	double onset_lanes; /* The least share of the lanes that counts as an onset. */

	double (*penalty)(const struct penalties *); /* For a kind that only costs time. */

	/* For a kind that has a rule of its own, or amends what its hits have shown. */
	void (*diagnose)(struct process_rules *, const struct thresholds *, struct diagnosis *);
	bool compares_runs;
};

extern const struct kind kinds[KIND_COUNT];
