#include "daemon/profiles/waiting.h"

/* sched_yield() runs mostly in the kernel, where samples have no address. It is taken to spend up
 * to this much time there for each unit that is seen around the call. */
#define KERNEL_PER_YIELD 20

static struct activity_time activity_in(const struct library_match *known, struct code_time time)
{
	if (known->waits)
		code_time_make_waiting(&time);
	return time.activity;
}

struct activity_time waiting_activity_of(const struct timed_function *function)
{
	return activity_in(&function->libraries, function->time);
}

/* Replaces what the samples showed of some code with what is known of it. */
static void revise(struct activity_time *sum, const struct activity_time *seen,
		   struct activity_time known)
{
	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		sum->ns[activity] = sum->ns[activity] + known.ns[activity] - seen->ns[activity];
}

struct activity_time waiting_activity(const struct function_times *times)
{
	struct activity_time sum = times->total.activity;

	for (size_t i = 0; i < times->function_count; i++)
		revise(&sum, &times->functions[i].time.activity,
		       waiting_activity_of(&times->functions[i]));
	for (unsigned file = 0; file < times->file_count; file++) {
		if (!times->files[file].libraries.waits)
			continue;

		struct code_time unnamed = function_times_unnamed(times, file);
		revise(&sum, &unnamed.activity,
		       activity_in(&times->files[file].libraries, unnamed));
	}

	uint64_t yielding_ns =
		MIN(sum.ns[ACTIVITY_KERNEL], KERNEL_PER_YIELD * times->total.trait_ns[CODE_YIELDS]);
	sum.ns[ACTIVITY_KERNEL] -= yielding_ns;
	sum.ns[ACTIVITY_WAITING] += yielding_ns;
	return sum;
}

bool waiting_place_find(const struct function_times *times, struct waiting_place *ret)
{
	struct waiting_place place = { 0 };
	uint64_t most_ns = 0, most_in_a_library_ns = 0;

	for (size_t i = 0; i < times->function_count; i++) {
		const struct timed_function *function = &times->functions[i];
		uint64_t ns = waiting_activity_of(function).ns[ACTIVITY_WAITING];
		const struct caller_vote *caller = function_times_caller(times, function);
		const struct library *library =
			libraries_find(function->libraries.member, ROLE_MESSAGES)
				?: libraries_find(function->libraries.member, ROLE_THREADS);

		if (ns > 0 && (!place.caller || caller->lead > place.caller->lead))
			place.caller = caller;
		if (ns > most_ns) {
			most_ns = ns;
			place.function = function;
			place.file = &times->files[function->file];
		}
		/* The hottest may be the C library's sched_yield(), which says nothing of why. */
		if (library && ns > most_in_a_library_ns) {
			most_in_a_library_ns = ns;
			place.library = library;
		}
	}
	if (most_ns > 0)
		*ret = place;
	return most_ns > 0;
}
