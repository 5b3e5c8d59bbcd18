#include "daemon/profiles/callers.h"

#include "daemon/rules/majority.h"
#include <vecmond/named_stack.h>

#include <vecmond/hash.h>
#include <vecmond/record.h>

#include <math.h>
#include <strings.h>

/* A search ends after this many stacks, or this many samples without them. */
#define SEARCH_STACKS 24
#define SEARCH_SAMPLES 400

/* The lead at which a vote is clear. A rank waits in many calls, so that vote takes longer. */
#define CLEAR_LEAD 3
#define CLEAR_WAITING_LEAD 8

/* Waiting is sought again once its recent share has moved this far, or it has grown this much. */
#define WAITING_SHARE_CHANGE 0.25
#define WAITING_GROWTH 8

void callers_begin_round(struct caller_search *search)
{
	search->in_doubt = false;
}

static void begin_search(struct caller_search *search, const struct function_times *times)
{
	search->stacks = 0;
	search->until = times->total.samples + SEARCH_SAMPLES;
}

void callers_seek(struct caller_search *search, const struct function_times *times,
		  const struct timed_file *file, const struct timed_function *function,
		  const struct caller_vote *caller)
{
	uint64_t code = function ? function->start : hash_string(HASH_START, file->location.name);
	uint64_t bit = UINT64_C(1) << hash_bytes(HASH_START, &code, sizeof(code)) % 61;

	if (caller->lead >= CLEAR_LEAD)
		return;
	search->in_doubt = true;
	if (!(search->sought & bit))
		begin_search(search, times);
	search->sought |= bit;
}

void callers_seek_waiting(struct caller_search *search, const struct function_times *times,
			  const struct waiting *waiting)
{
	const struct waiting *then = &search->waiting_then;
	struct caller_vote *caller = &search->waiting.caller;

	if (waiting->ns >= WAITING_GROWTH * then->ns ||
	    fabs(waiting->recent_share - then->recent_share) >= WAITING_SHARE_CHANGE) {
		search->waiting_then = (struct waiting){ .ns = waiting->ns,
							 .recent_share = waiting->recent_share };
		caller->lead = MIN(caller->lead, 1);
		begin_search(search, times);
	}
	search->in_doubt |= caller->lead < CLEAR_WAITING_LEAD;
}

bool callers_want_stacks(const struct caller_search *search, const struct function_times *times)
{
	return search->in_doubt && times->total.samples < search->until &&
	       search->stacks < SEARCH_STACKS;
}

static bool mostly_waits(const struct function_times *times, const struct timed_function *function)
{
	struct activity_time activity = waiting_activity_of(times, function);

	return activity_time_largest(&activity) == ACTIVITY_WAITING;
}

bool callers_want_stack_of(const struct caller_search *search, const struct function_times *times,
			   const struct capture *capture)
{
	if (capture->in_kernel || !callers_want_stacks(search, times))
		return false;

	const struct timed_function *function =
		function_times_function_at(times, capture->location.address);

	/* An interpreter's own code has too many callers, and would use up the stacks. */
	if (!function || file_is_interpreted(&times->files[function->file]))
		return false;
	if (mostly_waits(times, function))
		return search->waiting.caller.lead < CLEAR_WAITING_LEAD;
	return function_times_caller(times, function)->lead < CLEAR_LEAD;
}

static bool same_line(const struct frame *a, const struct frame *b)
{
	return a->function == b->function && a->file == b->file && a->line == b->line;
}

/* The outermost call of MPI's interface, if there is one. Its real symbol is often PMPI_Send. */
static void find_mpi_call(const struct named_stack *stack, struct string_table *strings,
			  struct waiting_call *call)
{
	for (unsigned i = stack->count; i-- > 0;) {
		const char *name = stack->frames[i].function;

		name += name[0] == 'P' || name[0] == 'p';
		if (strncasecmp(name, "MPI_", strlen("MPI_")) != 0 || (int)i == stack->caller)
			continue;
		call->function = string_intern(strings, name);
		call->object = string_intern(strings, stack->frames[i].object);
		return;
	}
}

static void vote_on_waiting(struct waiting_call *leader, const struct frame *caller,
			    const struct named_stack *stack, struct string_table *strings)
{
	struct waiting_call call = { .caller = { *caller, 1 } };

	find_mpi_call(stack, strings, &call);
	if (!call.function && !frame_is_known(caller))
		return;
	if (majority_vote(&leader->caller.lead, call.function == leader->function &&
							same_line(caller, &leader->caller.frame)))
		*leader = call;
}

void callers_take_stack(struct caller_search *search, struct function_times *times,
			const struct code_location *location, const struct named_stack *stack,
			struct string_table *strings)
{
	const struct timed_function *function =
		function_times_function_at(times, location->address);

	search->stacks++;
	if (!function)
		return;

	const struct frame caller = stack->caller == NO_CALLER
					    ? (struct frame){ 0 }
					    : named_stack_intern(stack, strings).caller;
	struct caller_vote *vote = function_times_caller(times, function);
	if (frame_is_known(&caller) && majority_vote(&vote->lead, same_line(&caller, &vote->frame)))
		vote->frame = caller;
	if (mostly_waits(times, function))
		vote_on_waiting(&search->waiting, &caller, stack, strings);
}

void callers_move_strings(struct caller_search *search, const struct string_table *from,
			  struct string_table *to)
{
	struct waiting_call *call = &search->waiting;

	record_move_strings(frame_fields, &call->caller.frame, from, to);
	string_move(&call->function, from, to);
	string_move(&call->object, from, to);
}
