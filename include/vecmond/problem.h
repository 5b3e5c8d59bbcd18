/* Why something does not work, and what would fix it, in words for an operator.
 * Collectors fill one in and the daemon logs or serves it. */
#pragma once

#include <vecmond/base.h>

struct problem {
	char reason[512]; /* Empty if there is no problem. */
	char remedy[256]; /* Empty if there is nothing to do about it. */
};

/* Sets the reason and clears the remedy. Returns error, so that a failure is one statement. */
int problem_set(struct problem *problem, int error, const char *format, ...) PRINTF(3, 4);

/* Sets both texts, and likewise returns error. */
int problem_set_remedy(struct problem *problem, int error, const char *remedy, const char *format,
		       ...) PRINTF(4, 5);

/* Adds a further reason, unless it is there already. The first remedy stays. */
void problem_append(struct problem *problem, const struct problem *more);
