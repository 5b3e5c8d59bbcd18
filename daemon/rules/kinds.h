/* One row for each kind of finding. The rest of the rules never ask which kind they have. */
#pragma once

#include "daemon/rules/diagnosis.h"

#include <vecmond/inspect.h>

struct process_rules;
struct tally;
struct thresholds;

struct sample {
	const struct capture *capture;
	const struct observation *seen;
};

/* How a share is compared with its threshold. */
enum bar { BAR_HALFWAY, BAR_REACHED, BAR_PROVEN };

/* What a finding's site is. */
enum place { PLACE_INSTRUCTION, PLACE_AFTER_WIDE_CODE, PLACE_MODE };

struct kind {
	void (*word)(struct finding *);
	/* For a kind that single samples show. Without lanes, a hit is one lane. */
	struct lane_hits (*hits)(const struct sample *);
	enum level (*grade)(const struct tally *, const struct thresholds *, enum bar);
	/* For a kind that has a rule of its own, or amends what its hits have shown. */
	void (*diagnose)(struct process_rules *, const struct thresholds *, struct diagnosis *);
	double (*penalty)(const struct penalties *); /* For one that only costs time. */
	enum place place;
	bool compares_runs;
	bool has_lanes;
	bool is_value;	/* It is judged by its share of the lanes, and not of the time. */
	bool is_mask;	/* Programs use this value on purpose. */
	bool is_policy; /* A few hits are enough, and need no registers. */
};

extern const struct kind kinds[KIND_COUNT];
