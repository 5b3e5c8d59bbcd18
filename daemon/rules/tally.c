#include "daemon/rules/tally.h"

#include <math.h>

/* A tally is nothing but counts, so it can be walked as an array of them. */
#define COUNTS (sizeof(struct tally) / sizeof(uint64_t))

void tally_add(struct tally *restrict sum, const struct tally *restrict term)
{
	for (size_t i = 0; i < COUNTS; i++)
		((uint64_t *)sum)[i] += ((const uint64_t *)term)[i];
}

void tally_halve(struct tally *tally)
{
	for (size_t i = 0; i < COUNTS; i++)
		((uint64_t *)tally)[i] /= 2;
}

static bool clears(uint64_t part, uint64_t whole, uint64_t samples, double threshold, enum bar bar)
{
	if (part == 0 || samples == 0)
		return false;
	if (bar == BAR_HALFWAY)
		threshold /= 2;
	if (bar == BAR_PROVEN)
		threshold += PROVEN_ERRORS * sqrt(threshold * (1 - threshold) / (double)samples);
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
