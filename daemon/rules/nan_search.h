/* A search for arithmetic, in a process that shows little of it but has a NaN in a register.
 *
 * A Python loop adds to a total that has become NaN. Only one sample in 500 falls on its
 * arithmetic, which at the base rate is one in two minutes. But the NaN lies in a register nearly
 * all the time. That proves nothing, since any bits may lie there, but it is worth a burst. The
 * search ends when it has seen a few ordinary numbers, and is not repeated for half an hour. */
#pragma once

#include "daemon/rules/diagnosis.h"

/* Starts as all zeros. */
struct nan_search {
	unsigned samples_left; /* 0 unless a search is under way. */
	unsigned numbers_wanted;
	uint64_t samples_since_number;
	uint64_t allowed_ns; /* When the next may begin. */
};

void nan_search_add(struct nan_search *search, const struct sample *sample);
