/* One row for each kind of finding: how it shows, which rules judge it, and its words. */
#pragma once

#include "daemon/rules/nature.h"
#include "daemon/rules/rule_family.h"

struct process_rules;
struct thresholds;

/* Where to look for the cause of a finding. */
enum cause {
	CAUSE_AT_SITE,
	CAUSE_WIDE_CODE,   /* In code that ran before the site, and wrote wide registers. */
	CAUSE_MODE_SETTER, /* In whatever set the mode. No instruction is to blame. */
};

struct kind {
	void (*word)(struct finding *);
	enum cause cause;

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

	/* A more exact kind that outputs show under this one's name: a slow library is one cause of
	 * a fallback. If both hold, only the exact one is told. */
	const struct kind *exact;
};

extern const struct kind kinds[KIND_COUNT];

const struct kind *kind_of(const struct finding *finding);
