/* Counts of what samples have shown of one symptom, and what they amount to. */
#pragma once

#include <vecmond/base.h>

struct tally {
	uint64_t samples;
	uint64_t eligible;
	uint64_t hits;
	uint64_t lanes; /* Of the operations that were checked. */
	uint64_t hit_lanes;

	/* For NaN and Inf, the hits that had each trait of inspect.h, ... */
	uint64_t fed;
	uint64_t multiplied;
	uint64_t generated;
	uint64_t marked;
	uint64_t positive;
	uint64_t first_lane;
	uint64_t fresh; /* ... those that a division or a root had only just given, ... */
	/* ... and the samples, hits or not, that suggest a purpose for such values. */
	uint64_t holes;
	uint64_t comparisons;
	uint64_t infinities;
};

/* How a share is compared with its threshold. Proven is two standard errors above it. */
enum bar { BAR_HALFWAY, BAR_REACHED, BAR_PROVEN };

void tally_add(struct tally *sum, const struct tally *term);
void tally_halve(struct tally *tally);

bool tally_fills_time(const struct tally *tally, double threshold, enum bar bar);
bool tally_fills_eligible(const struct tally *tally, double threshold, enum bar bar);
bool tally_fills_lanes(const struct tally *tally, double threshold, enum bar bar);
