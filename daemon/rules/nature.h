/* Where a program's NaNs or infinities come from, as far as their bits and their use tell. */
#pragma once

#include "daemon/rules/tally.h"

enum nature {
	NATURE_UNKNOWN,
	NATURE_MISSING,	  /* NaNs that were written to mark holes in data. */
	NATURE_DISCARDED, /* NaNs that arithmetic made, and that go little further. */
	NATURE_COMPUTED,  /* NaNs that arithmetic made, and that go on feeding it. */
	NATURE_MASK,	  /* Infinities that are only added, or are compared. */
	NATURE_OVERFLOW,  /* Positive infinities that are multiplied or divided. */
	NATURE_COUNT
};

extern const char *const nature_names[NATURE_COUNT];

enum nature nan_nature(const struct tally *tally);
enum nature inf_nature(const struct tally *tally);

/* Whether values of this nature may fill all of the arithmetic with nothing wrong. */
bool nature_is_benign(enum nature nature, const struct tally *tally);

static inline bool nature_is_failure(enum nature nature)
{
	return nature == NATURE_COMPUTED || nature == NATURE_OVERFLOW;
}
