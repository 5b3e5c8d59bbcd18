/* Each bound is a share of the hits. Beside it is a program of tests/e2e/corpus.py that needs it.
 */
#include "daemon/rules/nature.h"

/* Negation gives a missing value the bits of a computed NaN, and abs() does the reverse. So bits
 * count only where one sort is this many times as common as the other (scipy-stuck-solver). */
#define BITS_MAJORITY 3

/* Beside missing values, NaNs with computed bits may be negated missing ones
 * (numpy-logistic-of-missing). */
#define MISSING_BESIDE_MAX (1.0 / 32)

/* The result of a guarded division is dropped by a blend (clang-guarded-division). Only some
 * samples are close enough to show the blend. A comparison can look like one, so the value must
 * also be seldom seen in memory (node-no-bail-out). */
#define CHOSEN_MIN (1.0 / 8)
#define OUTLIVED_MAX (1.0 / 16)

/* A failure is made once. A 0/0 that where() drops is made on every pass (numpy-empty-bins). */
#define MADE_ANEW_MIN (1.0 / 16)

/* The unused lanes of a short vector, such as (x, y, z, 0), are never its first. */
#define FIRST_LANE_MIN (1.0 / 16)

/* 0 * Inf is made anew too: such NaNs are results, among infinities (numpy-entropy-with-zeros). */
#define FED_MIN (1.0 / 4)
#define INFINITIES_MAX (1.0 / 4)

/* Masks and log(0) are negative (numpy-masked-softmax), and overflows mostly positive. */
#define POSITIVE_MIN (3.0 / 4)

/* Distances are only added (scipy-shortest-paths), and an overflow is multiplied
 * (numpy-fill-value). Positive sums that are never compared could be either
 * (luajit-compound-overflow). */
#define POSITIVE_MULTIPLIED_MIN (1.0 / 32)
#define DISTANCE_COMPARED_MIN (1.0 / 64)

/* A negative mask is scaled now and then (pytorch-lstm-ctc). */
#define NEGATIVE_MULTIPLIED_MIN (1.0 / 8)

/* One missing value spoils a sum to its end (r-sums-of-missing). A state that one has spoiled gets
 * multiplied too (cpython-nan). */
#define MISSING_MULTIPLIED_MAX (1.0 / 32)

#define MATRIX_PRODUCT_MIN (1.0 / 4) /* numpy-empty-rows-later */

/* A state is carried in most hits (node-nan). numpy updates some of its temporary arrays in place,
 * which looks the same (numpy-clouds-later). */
#define CARRIED_MIN (1.0 / 2)

const char *const nature_names[NATURE_COUNT] = {
	[NATURE_UNKNOWN] = "unknown",	  [NATURE_MISSING] = "missing",
	[NATURE_DISCARDED] = "discarded", [NATURE_COMPUTED] = "computed",
	[NATURE_MASK] = "mask",		  [NATURE_OVERFLOW] = "overflow",
};

bool values_feed_matrix_products(const struct tally *tally)
{
	return ratio(tally->in_matrix_product, tally->hits) >= MATRIX_PRODUCT_MIN;
}

bool values_are_carried(const struct tally *tally)
{
	return ratio(tally->carried, tally->hits) >= CARRIED_MIN;
}

static bool are_blended_away(const struct tally *tally)
{
	return ratio(tally->chosen, tally->hits) >= CHOSEN_MIN &&
	       ratio(tally->outlived, tally->hits) <= OUTLIVED_MAX;
}

static bool are_made_anew(const struct tally *tally)
{
	return ratio(tally->made, tally->hits) >= MADE_ANEW_MIN;
}

static bool are_in_unused_lanes(const struct tally *tally)
{
	return ratio(tally->first_lane, tally->hits) < FIRST_LANE_MIN;
}

static bool come_from_infinities(const struct tally *tally)
{
	return ratio(tally->fed, tally->hits) < FED_MIN &&
	       ratio(tally->infinities, tally->hits) > INFINITIES_MAX;
}

enum nature nan_nature(const struct tally *tally)
{
	if (tally->marked > BITS_MAJORITY * tally->generated)
		return NATURE_MISSING;
	if (tally->generated <= BITS_MAJORITY * tally->marked ||
	    ratio(tally->missing, tally->hits) > MISSING_BESIDE_MAX)
		return NATURE_UNKNOWN;
	if (are_blended_away(tally))
		return NATURE_DISCARDED;
	/* A matrix product mixes a NaN into other results, so even a new one is not discarded. */
	if (values_feed_matrix_products(tally))
		return NATURE_COMPUTED;
	if (are_made_anew(tally) || are_in_unused_lanes(tally) || come_from_infinities(tally))
		return NATURE_DISCARDED;
	return NATURE_COMPUTED;
}

enum nature inf_nature(const struct tally *tally)
{
	bool are_positive = ratio(tally->positive, tally->hits) >= POSITIVE_MIN;

	if (ratio(tally->chosen, tally->hits) >= CHOSEN_MIN || are_in_unused_lanes(tally))
		return NATURE_MASK;
	if (ratio(tally->multiplied, tally->hits) <
	    (are_positive ? POSITIVE_MULTIPLIED_MIN : NEGATIVE_MULTIPLIED_MIN))
		return are_positive && ratio(tally->handled, tally->hits) < DISTANCE_COMPARED_MIN
			       ? NATURE_UNKNOWN
			       : NATURE_MASK;
	if (are_made_anew(tally))
		return NATURE_DISCARDED;
	return are_positive ? NATURE_OVERFLOW : NATURE_UNKNOWN;
}

bool nature_is_benign(enum nature nature, const struct tally *tally)
{
	return nature == NATURE_MASK || are_blended_away(tally) ||
	       (nature == NATURE_MISSING &&
		ratio(tally->multiplied, tally->hits) < MISSING_MULTIPLIED_MAX);
}
