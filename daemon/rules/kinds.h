/* One row for each kind of finding: how it shows, which rules judge it, and its words. */
#pragma once

#include "daemon/rules/nature.h"
#include "daemon/rules/rule_family.h"

struct process_rules;
struct thresholds;

/* What a finding's site is. */
enum place { PLACE_INSTRUCTION, PLACE_AFTER_WIDE_CODE, PLACE_MODE };

struct kind {
	void (*word)(struct finding *);
	enum place place;

	/* For a kind that single samples show. Without lanes, a hit is one lane. */
	const struct rule_family *family;
	struct lane_hits (*hits)(const struct sample *);
	bool has_lanes;

	/* For time_rules and value_rules: the level of a share of hits, and the worst there is. */
	enum level (*grade)(const struct tally *, const struct thresholds *, enum bar);
	enum level worst;

	/* For value_rules. */
	enum nature (*nature)(const struct tally *);
	double onset_lanes; /* The least share of the lanes that counts as an onset. */
	double handled_min; /* A program expects them if it tests this often for each hit. */

	double (*penalty)(const struct penalties *); /* For a kind that only costs time. */

	/* For a kind that has a rule of its own, or amends what its hits have shown. */
	void (*diagnose)(struct process_rules *, const struct thresholds *, struct diagnosis *);
	bool compares_runs;

	/* A kind that goes by this one's name, and names the cause. If both hold, one fault would
	 * be told twice, so only that one is. */
	const struct kind *exact;
};

extern const struct kind kinds[KIND_COUNT];

const struct kind *kind_of(const struct finding *finding);
