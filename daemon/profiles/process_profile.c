#include "daemon/profiles/process_profile.h"

#include "daemon/profiles/gains.h"
#include "daemon/profiles/hot_code.h"
#include "daemon/profiles/opportunities.h"
#include "daemon/profiles/waiting_advice.h"
#include "daemon/stacks/named_stack.h"

#include <vecmond/hash.h>
#include <vecmond/record.h>

/* The search for callers ends after this many stacks, or this many samples without them. */
#define CALLER_STACKS 24
#define CALLER_SAMPLES 400

#define SETTLED_LEAD 3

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

/* NULL if the location's file is not kept. */
static struct caller_vote *vote_at(const struct function_times *times,
				   const struct code_location *location)
{
	struct timed_function *function = function_times_function_at(times, location->address);
	struct timed_file *file = function_times_file(times, location_name(location));

	if (function)
		return function_times_caller(times, function);
	return file ? &file->caller : NULL;
}

bool process_profile_wants_stacks(const struct process_profile *profile)
{
	return profile->times.total.samples < profile->stacks_until &&
	       profile->callers_sought < CALLER_STACKS;
}

bool process_profile_wants_stack_of(const struct process_profile *profile,
				    const struct capture *capture)
{
	if (capture->in_kernel || !process_profile_wants_stacks(profile))
		return false;

	const struct function_times *times = &profile->times;
	const struct timed_function *function =
		function_times_function_at(times, capture->location.address);
	const struct caller_vote *vote = vote_at(times, &capture->location);

	/* An interpreter's own code has too many callers, and would use up the stacks. */
	return function && !file_is_interpreted(&times->files[function->file]) &&
	       vote->lead < SETTLED_LEAD;
}

/* A majority vote, after Boyer and Moore. */
static void vote(struct caller_vote *caller, const struct frame *frame)
{
	if (caller->lead == 0)
		caller->frame = *frame;
	if (caller->frame.function == frame->function && caller->frame.file == frame->file &&
	    caller->frame.line == frame->line)
		caller->lead++;
	else
		caller->lead--;
}

void process_profile_take_stack(struct process_profile *profile,
				const struct code_location *location,
				const struct named_stack *stack, struct string_table *strings)
{
	struct caller_vote *caller = vote_at(&profile->times, location);

	profile->callers_sought++;
	if (stack->caller == NO_CALLER || !caller)
		return;

	const struct frame frame = named_stack_intern(stack, strings).caller;
	vote(caller, &frame);
	profile->changed = true;
}

/* Starts a search for the caller of some code, but only once for each. Returns whether that caller
 * is still in doubt. */
static bool seek_caller(struct process_profile *profile, const struct timed_file *file,
			const struct timed_function *function, const struct caller_vote *caller)
{
	uint64_t place = function ? function->start : hash_string(HASH_START, file->location.name);
	uint64_t bit = UINT64_C(1) << hash_bytes(HASH_START, &place, sizeof(place)) % 61;

	if (caller->lead >= SETTLED_LEAD)
		return false;
	if (!(profile->sought & bit)) {
		profile->sought |= bit;
		profile->callers_sought = 0;
		profile->stacks_until = profile->times.total.samples + CALLER_SAMPLES;
	}
	return true;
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

/* This and the next return whether an opportunity's caller is still in doubt. */
static bool advise_on_code(struct process_profile *profile, struct string_table *strings,
			   uint64_t improvable_ns[])
{
	struct vector_unit unit = vector_unit_here();
	struct gain gains[GAINS_MAX];
	size_t count = gains_find(&profile->times, &unit, gains);
	bool in_doubt = false;

	for (size_t i = 0; i < count; i++) {
		const struct gain *gain = &gains[i];

		improvable_ns[gain->reason] += gain->time.ns;
		if (i >= OPPORTUNITIES_MAX)
			continue;

		struct opportunity opportunity =
			opportunity_of(gain, profile->times.total.ns, &unit, strings);
		opportunities_insert(&profile->opportunities, &opportunity);
		in_doubt |= seek_caller(profile, gain->file, gain->function, gain_caller(gain));
	}
	return in_doubt;
}

static bool advise_on_waiting(struct process_profile *profile, struct string_table *strings,
			      uint64_t improvable_ns[])
{
	uint64_t waiting_ns = profile->activity.ns[ACTIVITY_WAITING];
	struct waiting_place place;

	if (!waiting_is_notable(&profile->times, waiting_ns) ||
	    !waiting_place_find(&profile->times, &place))
		return false;

	struct opportunity opportunity =
		waiting_opportunity(&profile->times, waiting_ns, &place, strings);
	opportunities_insert(&profile->opportunities, &opportunity);
	improvable_ns[opportunity.reason] += waiting_ns;
	return seek_caller(profile, place.file, place.function, place.caller);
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

	bool seeks_callers = advise_on_code(profile, strings, improvable_ns);
	seeks_callers |= advise_on_waiting(profile, strings, improvable_ns);
	if (!seeks_callers && profile->opportunities.count > 0)
		profile->stacks_until = 0;
	count_new_time(profile, improvable_ns, ret_ns);
	return true;
}

void process_profile_move_strings(struct process_profile *profile, const struct string_table *from,
				  struct string_table *to)
{
	function_times_move_strings(&profile->times, from, to);
	record_move_strings(hot_functions_fields, &profile->functions, from, to);
	record_move_strings(opportunities_fields, &profile->opportunities, from, to);
}

void process_profile_done(struct process_profile *profile)
{
	function_times_done(&profile->times);
}
