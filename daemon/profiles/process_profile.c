#include "daemon/profiles/process_profile.h"

#include "daemon/profiles/gains.h"
#include "daemon/profiles/hot_code.h"
#include "daemon/profiles/opportunities.h"

#include <vecmond/record.h>

/* A library's function has its caller sought if it has this share of the time, even if it gets no
 * advice. That takes stacks, which are not worth it for a brief process. */
#define CALLER_SHARE_MIN 0.2
#define CALLER_SAMPLES_MIN 240

void process_profile_add(struct process_profile *profile, const struct capture *capture,
			 const struct observation *observation, struct string_table *strings)
{
	profile->last_traits = survey(capture, observation);
	function_times_add(&profile->times, capture, observation, profile->last_traits, strings);
	profile->changed = true;
}

void process_profile_learn(struct process_profile *profile, const struct answer *answer,
			   struct string_table *strings)
{
	function_names_learn(&profile->times, answer, strings);
	profile->changed = true;
}

void process_profile_set_imbalance(struct process_profile *profile,
				   const struct imbalance *imbalance)
{
	struct imbalance *own = &profile->peers.imbalance;

	profile->changed |=
		own->lag_ns != imbalance->lag_ns || own->all_wait != imbalance->all_wait;
	*own = *imbalance;
}

void process_profile_set_oversubscription(struct process_profile *profile,
					  const struct oversubscription *crowd)
{
	profile->peers.oversubscription = *crowd;
	profile->changed = true;
}

void process_profile_take_stack(struct process_profile *profile,
				const struct code_location *location,
				const struct named_stack *stack, struct string_table *strings)
{
	callers_take_stack(&profile->callers, &profile->times, location, stack, strings);
	profile->changed = true;
}

/* Time can pass from one reason to another as names arrive, and must count only once. */
static void count_new_time(struct process_profile *profile, const uint64_t improvable_ns[],
			   uint64_t ret_ns[])
{
	uint64_t total_ns = 0, counted_ns = 0;

	for (enum reason reason = 0; reason < REASON_COUNT; reason++) {
		total_ns += improvable_ns[reason];
		counted_ns += profile->counted_ns[reason];
	}
	uint64_t left_ns = total_ns - MIN(total_ns, counted_ns);
	for (enum reason reason = 0; reason < REASON_COUNT; reason++) {
		uint64_t *counted = &profile->counted_ns[reason];

		ret_ns[reason] =
			MIN(left_ns, improvable_ns[reason] - MIN(improvable_ns[reason], *counted));
		*counted += ret_ns[reason];
		left_ns -= ret_ns[reason];
	}
}

static void advise_on_code(struct process_profile *profile, struct string_table *strings,
			   uint64_t improvable_ns[])
{
	struct vector_unit unit = vector_unit_here();
	struct gain gains[GAINS_MAX];
	size_t count = gains_find(&profile->times, &unit, strings, gains);

	for (size_t i = 0; i < count; i++) {
		const struct gain *gain = &gains[i];

		improvable_ns[gain->reason] +=
			(uint64_t)((double)profile->times.total.ns * (1 - 1 / gain->likely));
		if (i >= OPPORTUNITIES_MAX)
			continue;

		struct opportunity opportunity =
			opportunity_of(gain, profile->times.total.ns, &unit, strings);
		opportunities_insert(&profile->opportunities, &opportunity);
		callers_seek(&profile->callers, &profile->times, gain->file, gain->function,
			     gain_caller(gain));
	}
}

static void advise_on_waiting(struct process_profile *profile, struct string_table *strings,
			      uint64_t improvable_ns[])
{
	const struct function_times *times = &profile->times;
	const struct waiting waiting = waiting_measure(times);
	struct opportunity opportunity;

	profile->is_rank = waiting_is_rank(times);
	profile->recent_waiting_share = waiting.recent_share;
	if (!waiting_advise(times, &waiting, &profile->callers.waiting, &profile->peers, strings,
			    &opportunity))
		return;
	opportunities_insert(&profile->opportunities, &opportunity);
	if (!waiting_is_notable(times, &waiting))
		return;
	improvable_ns[opportunity.reason] += waiting.ns;
	callers_seek_waiting(&profile->callers, times, &waiting);
}

static void seek_callers_of_libraries(struct process_profile *profile)
{
	const struct function_times *times = &profile->times;

	for (size_t i = 0; times->total.samples >= CALLER_SAMPLES_MIN && i < times->function_count;
	     i++) {
		const struct timed_function *function = &times->functions[i];
		const struct timed_file *file = &times->files[function->file];

		if ((double)function->time.ns >= CALLER_SHARE_MIN * (double)times->total.ns &&
		    !file_is_interpreted(file) && file->installed)
			callers_seek(&profile->callers, times, file, function,
				     function_times_caller(times, function));
	}
}

bool process_profile_renew(struct process_profile *profile, struct string_table *strings,
			   uint64_t ret_ns[static REASON_COUNT])
{
	uint64_t improvable_ns[REASON_COUNT] = { 0 };

	if (!profile->changed)
		return false;
	profile->changed = false;
	profile->activity = waiting_activity(&profile->times);
	profile->functions = hot_code_functions(&profile->times, strings);
	profile->opportunities.count = 0;

	callers_begin_round(&profile->callers);
	advise_on_code(profile, strings, improvable_ns);
	advise_on_waiting(profile, strings, improvable_ns);
	seek_callers_of_libraries(profile);
	count_new_time(profile, improvable_ns, ret_ns);
	return true;
}

void process_profile_move_strings(struct process_profile *profile, const struct string_table *from,
				  struct string_table *to)
{
	function_times_move_strings(&profile->times, from, to);
	callers_move_strings(&profile->callers, from, to);
	record_move_strings(hot_functions_fields, &profile->functions, from, to);
	record_move_strings(opportunities_fields, &profile->opportunities, from, to);
}

void process_profile_done(struct process_profile *profile)
{
	function_times_done(&profile->times);
}
