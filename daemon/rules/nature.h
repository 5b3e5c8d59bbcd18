/* What a program's NaNs or infinities are, as far as their bits and their use tell.
 *
 * All three of these lines have NaNs in their arithmetic:
 *
 *     y = x * 2                  x has gaps, marked NaN     missing: a program wrote those bits
 *     y = n > 0 ? s / n * w : 0  0/0 in every empty lane    discarded: made, and blended away
 *     u = u + dt * f(u)          u blew up a while ago      computed: made once, and still going
 *
 * A nature is a description, and no verdict. value_rule.h says when one is a failure. */
#pragma once

#include "daemon/rules/tally.h"

enum nature {
	NATURE_UNKNOWN,
	NATURE_MISSING,	  /* NaNs that a program wrote to mark missing values. */
	NATURE_DISCARDED, /* Values that arithmetic makes anew on each pass. */
	NATURE_COMPUTED,  /* NaNs that arithmetic made earlier, and that go on feeding it. */
	NATURE_MASK,	  /* Infinities that are only added, or are compared. */
	NATURE_OVERFLOW,  /* Positive infinities that are multiplied or divided. */
	NATURE_COUNT
};

extern const char *const nature_names[NATURE_COUNT];

enum nature nan_nature(const struct tally *tally);
enum nature inf_nature(const struct tally *tally);

/* Whether values of this nature may fill all of the arithmetic with nothing wrong. */
bool nature_is_benign(enum nature nature, const struct tally *tally);

static inline bool nature_looks_failed(enum nature nature)
{
	return nature == NATURE_COMPUTED || nature == NATURE_OVERFLOW;
}

/* Whether they are seen to go into matrix products, which mix them into other results. */
bool values_feed_matrix_products(const struct tally *tally);

/* Whether they are seen to be part of a state that the program updates from itself. */
bool values_are_carried(const struct tally *tally);
