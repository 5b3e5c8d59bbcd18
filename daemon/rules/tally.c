#include "daemon/rules/tally.h"

#include <math.h>

#define COUNTS (sizeof(struct tally) / sizeof(uint64_t))

union counts {
	struct tally tally;
	uint64_t each[COUNTS];
};

void tally_add(struct tally *sum, const struct tally *term)
{
	union counts left = { *sum }, right = { *term };

	for (size_t i = 0; i < COUNTS; i++)
		left.each[i] += right.each[i];
	*sum = left.tally;
}

void tally_halve(struct tally *tally)
{
	union counts counts = { *tally };

	for (size_t i = 0; i < COUNTS; i++)
		counts.each[i] /= 2;
	*tally = counts.tally;
}

static bool clears(uint64_t part, uint64_t whole, uint64_t samples, double threshold, enum bar bar)
{
	if (part == 0 || samples == 0)
		return false;
	if (bar == BAR_HALFWAY)
		threshold /= 2;
	if (bar == BAR_PROVEN)
		threshold += 2 * sqrt(threshold * (1 - threshold) / (double)samples);
	return (double)part >= fmin(threshold, 1) * (double)whole;
}

bool tally_fills_time(const struct tally *tally, double threshold, enum bar bar)
{
	return clears(tally->hits, tally->samples, tally->samples, threshold, bar);
}

bool tally_fills_eligible(const struct tally *tally, double threshold, enum bar bar)
{
	return clears(tally->hits, tally->eligible, tally->eligible, threshold, bar);
}

bool tally_fills_lanes(const struct tally *tally, double threshold, enum bar bar)
{
	return clears(tally->hit_lanes, tally->lanes, tally->eligible, threshold, bar);
}
