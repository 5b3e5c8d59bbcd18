#include "daemon/estimates/try_choice.h"

#include <math.h>

#define CHANCE_IF_KNOWN 0.33
#define CHANCE_IF_HOPELESS 0.1

#define ERROR_GOOD_ENOUGH 0.01 /* A function's standard error, times its share of the time. */

/* Once it has a rate, a function spends at most this for each gap sample that falls in it. A sparse
 * product takes ten times as much for a try, and would leave nothing for the loops beside it. */
#define SPENDING_MAX_NS 500e3
#define SPENDING_ON_FAILURES_MAX_NS 2e6 /* The same, while all of its tries have failed. */

/* Short loops that branch on floats, on a fast core, need more steps than usual. A function gets
 * them only if it has this share of the time, since they take 30 ms. */
#define MORE_STEPS (3 * REPLAY_STEPS_DEFAULT)
#define MORE_STEPS_TIME_SHARE_MIN 0.25

static double chance_in_function(const struct rate *rate, double time_share)
{
	if (rate_is_hopeless(rate) && 4 * rate->counted < rate->tries)
		return CHANCE_IF_HOPELESS;
	if (!rate_is_trusted(rate))
		return rate->tries > 0 && rate->counted == 0
			       ? fmin(1, SPENDING_ON_FAILURES_MAX_NS * rate->tries / rate->cost_ns)
			       : 1;

	double error = time_share * sqrt(rate_variance(rate, OPERATION_FLOPS));
	bool is_known = rate->counted >= TRIES_IN_A_RATE / 2 &&
			error <= ERROR_GOOD_ENOUGH * rate_mean(rate, OPERATION_FLOPS);

	return fmin(is_known ? CHANCE_IF_KNOWN : 1, SPENDING_MAX_NS * rate->tries / rate->cost_ns);
}

struct try_choice try_choose(const struct reckoning *reckoning, const struct try_log *log,
			     const struct function_times *times,
			     const struct code_location *location)
{
	const struct timed_file *file = function_times_file(times, location_name(location));
	const struct timed_function *function =
		function_times_function_at(times, location->address);
	struct try_choice choice = {
		.chance = 1,
		.order = { .steps_max = REPLAY_STEPS_DEFAULT, .describe_loop = true },
	};

	if (function) {
		struct rate rate = reckoning_rate_of(reckoning, log, times, function);
		double time_share = function->time.recent_ns / MAX(times->total.recent_ns, 1);

		choice.chance = chance_in_function(&rate, time_share);
		if (rate.needs_more_steps && time_share >= MORE_STEPS_TIME_SHARE_MIN)
			choice.order.steps_max = MORE_STEPS;
		choice.order.stay_in_call = rate_fails_beyond_calls(&rate);
		choice.order.describe_loop = loop_notes_want_more(&function->loops);
	}
	/* An interpreter is steered by memory that has changed before it can be read. */
	if (file && file->of_interpreter && !(function && code_time_is_numeric(&function->time)))
		choice.chance = CHANCE_IF_HOPELESS;
	return choice;
}
