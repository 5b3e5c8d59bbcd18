#include "daemon/rules/nature.h"

const char *const nature_names[NATURE_COUNT] = {
	[NATURE_UNKNOWN] = "unknown",	  [NATURE_MISSING] = "missing",
	[NATURE_DISCARDED] = "discarded", [NATURE_COMPUTED] = "computed",
	[NATURE_MASK] = "mask",		  [NATURE_OVERFLOW] = "overflow",
};

enum nature nan_nature(const struct tally *tally)
{
	uint64_t hits = tally->hits;

	if (tally->marked > 3 * tally->generated)
		return NATURE_MISSING;
	/* Negation gives a missing value the bits of a computed one, and abs() does the reverse.
	 * So a mixture proves nothing, and neither do computed bits with holes lying beside them.
	 */
	if (tally->generated <= 3 * tally->marked || 32 * tally->holes > hits)
		return NATURE_UNKNOWN;
	/* A 0/0 that where() throws away is made afresh on every pass, and one in the padding of a
	 * short vector never reaches the first lane. A failure is made once, and goes round. */
	if (16 * tally->fresh > hits || 16 * tally->first_lane < hits)
		return NATURE_DISCARDED;
	/* An instruction often overwrites its source, and only the result is in sight. But without
	 * an infinity, a sum or a product gives a NaN only if it was fed one. */
	if (4 * tally->fed < hits && 4 * tally->infinities > hits)
		return NATURE_DISCARDED;
	return NATURE_COMPUTED;
}

/* Masks, log(0) and distances are there to lose a comparison, and only sums lead up to that. */
enum nature inf_nature(const struct tally *tally)
{
	uint64_t hits = tally->hits;
	bool positive = 4 * tally->positive >= 3 * hits;

	if (8 * tally->comparisons > hits || 16 * tally->first_lane < hits)
		return NATURE_MASK;
	if (8 * tally->multiplied < hits)
		return positive && 64 * tally->comparisons < hits ? NATURE_UNKNOWN : NATURE_MASK;
	return positive ? NATURE_OVERFLOW : NATURE_UNKNOWN;
}

/* One hole spoils a sum to its end, so even sparse ones fill a reduction. A state that is spoiled
 * gets multiplied too. */
bool nature_is_benign(enum nature nature, const struct tally *tally)
{
	return nature == NATURE_MASK ||
	       (nature == NATURE_MISSING && 32 * tally->multiplied < tally->hits);
}
