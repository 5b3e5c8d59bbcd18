/* Decides which gap samples are worth a replay, and how it is to be made. Pure.
 *
 * Gap samples fall where the time goes, which is nearly where tries cut the error most. What they
 * do not know is where the error is small already, where tries only fail, and what a try costs. */
#pragma once

#include "daemon/estimates/reckoning.h"
#include "daemon/estimates/replays.h"

struct try_choice {
	double chance; /* That these samples are replayed. */
	struct replay_order order;
};

/* location is that of the middle sample. */
struct try_choice try_choose(const struct reckoning *reckoning, const struct try_log *log,
			     const struct function_times *times,
			     const struct code_location *location);
