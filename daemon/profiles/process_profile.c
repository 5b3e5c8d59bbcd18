#include "daemon/profiles/process_profile.h"

#include "daemon/profiles/gains.h"
#include "daemon/profiles/opportunities.h"
#include "daemon/resolver/resolver.h"
#include "daemon/rules/slow_library.h"
#include "daemon/stacks/named_stack.h"

#include <vecmond/hash.h>
#include <vecmond/record.h>

/* A question costs a symbolizer, so brief processes are spared it. After the first few, which take
 * in most programs' hot functions, the pause doubles. */
#define FIRST_QUESTION_SAMPLES 24
#define QUICK_QUESTIONS 4
#define UNASKED_SHARE 0.04

/* The search for callers ends after this many stacks, or this many samples without them. */
#define CALLER_STACKS 24
#define CALLER_SAMPLES 400

#define SETTLED_LEAD 3

#define LAG_THAT_WARNS 2

/* NULL if the location's file is not kept. */
static struct caller_vote *vote_at(const struct function_times *times,
				   const struct code_location *location)
{
	struct timed_function *function = function_times_function_at(times, location->address);
	struct timed_file *file = function ? &times->files[function->file]
					   : function_times_file(times, location_name(location));

	if (function && function->name)
		return &function->caller;
	return file ? &file->caller : NULL;
}

bool process_profile_add(struct process_profile *profile, const struct capture *capture,
			 const struct observation *observation)
{
	struct vector_unit unit = vector_unit_here();
	unsigned traits = survey(capture, observation), suspect = gains_suspect_traits(&unit);

	function_times_add(&profile->times, capture, traits, suspect);
	profile->changed = true;
	if (!(traits & suspect) || !process_profile_wants_stacks(profile))
		return false;

	const struct caller_vote *vote = vote_at(&profile->times, &capture->location);
	return vote && vote->lead < SETTLED_LEAD;
}

bool process_profile_needs_names(const struct process_profile *profile, bool ended)
{
	const struct function_times *times = &profile->times;

	return times->samples >= FIRST_QUESTION_SAMPLES &&
	       (ended ? profile->ask_at != UINT64_MAX : times->samples >= profile->ask_at) &&
	       (double)function_times_unasked(times) >= UNASKED_SHARE * (double)times->ns;
}

void process_profile_ask(struct process_profile *profile, bool ended, struct question *question)
{
	uint64_t samples = profile->times.samples;
	uint64_t pause = ++profile->questions < QUICK_QUESTIONS ? samples / 4 : samples;

	function_times_ask(&profile->times, question);
	profile->ask_at = ended ? UINT64_MAX : samples + pause;
}

void process_profile_learn(struct process_profile *profile, const struct answer *answer,
			   struct string_table *strings)
{
	function_times_learn(&profile->times, answer, strings);
	profile->changed = true;
}

bool process_profile_wants_stacks(const struct process_profile *profile)
{
	return profile->times.samples < profile->stacks_until &&
	       profile->callers_sought < CALLER_STACKS;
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

static void note_slow_library(const struct function_times *times, const struct gain *gain,
			      const struct vector_unit *unit, struct library_use *use)
{
	if (use->library || !gain->library || !gain->function ||
	    (gain->library->built_for != BUILT_FOR_ANY &&
	     library_lag(gain->library, unit) < LAG_THAT_WARNS))
		return;
	use->library = gain->library;
	use->samples = times->samples;
	use->hits = gain->time.samples;
	use->ns = times->ns;
	use->hit_ns = gain->time.ns;
	use->kernel_start = gain->function->start;
	use->kernel_end = gain->function->end;
}

/* Searches while an opportunity lacks its caller, but only once for each place. */
static void seek_callers(struct process_profile *profile, const struct gain gains[])
{
	bool all_settled = true;

	for (const struct gain *gain = gains; gain < gains + profile->opportunities.count; gain++) {
		uint64_t place = gain->function
					 ? gain->function->start
					 : hash_string(HASH_START, gain->file->location.name);
		uint64_t bit = UINT64_C(1) << hash_bytes(HASH_START, &place, sizeof(place)) % 61;

		if (gain_caller(gain)->lead >= SETTLED_LEAD)
			continue;
		all_settled = false;
		if (TAKE(profile->sought, profile->sought | bit) & bit)
			continue;
		profile->callers_sought = 0;
		profile->stacks_until = profile->times.samples + CALLER_SAMPLES;
	}
	if (all_settled && profile->opportunities.count > 0)
		profile->stacks_until = 0;
}

/* Time can pass from one reason to another as names arrive, and must count only once. */
static bool count_new_time(struct process_profile *profile, const uint64_t improvable_ns[],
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
	return total_ns > counted_ns;
}

bool process_profile_judge(struct process_profile *profile, struct string_table *strings,
			   struct library_use *use, uint64_t ret_ns[static REASON_COUNT])
{
	if (!TAKE(profile->changed, false))
		return false;

	struct opportunities *opportunities = &profile->opportunities;
	struct vector_unit unit = vector_unit_here();
	uint64_t improvable_ns[REASON_COUNT] = { 0 };
	struct gain gains[GAINS_MAX];
	size_t count = gains_find(&profile->times, &unit, gains);

	use->library = NULL;
	opportunities->count = MIN(count, OPPORTUNITIES_MAX);
	for (size_t i = 0; i < count; i++) {
		if (i < OPPORTUNITIES_MAX)
			opportunities->items[i] =
				opportunity_of(&gains[i], profile->times.ns, &unit, strings);
		note_slow_library(&profile->times, &gains[i], &unit, use);
		improvable_ns[gains[i].reason] += gains[i].time.ns;
	}
	seek_callers(profile, gains);
	return count_new_time(profile, improvable_ns, ret_ns);
}

void process_profile_move_strings(struct process_profile *profile, const struct string_table *from,
				  struct string_table *to)
{
	function_times_move_strings(&profile->times, from, to);
	record_move_strings(opportunities_fields, &profile->opportunities, from, to);
}

void process_profile_done(struct process_profile *profile)
{
	function_times_done(&profile->times);
}
