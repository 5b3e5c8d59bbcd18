#include "daemon/profiles/waiting.h"

/* sched_yield() runs mostly in the kernel, where samples have no address. It is taken to spend up
 * to this much time there for each unit that is seen around the call. */
#define KERNEL_PER_YIELD 20

/* With this share of plain spinning, the rest of a function only tests what it waits for. A
 * sample sees a dozen instructions ahead, and OpenBLAS's loop is longer than that. */
#define SPINNING_FUNCTION_SHARE 0.5

/* Likewise for a whole runtime of threads. The loop of LLVM's OpenMP calls helpers, which have no
 * names in Debian's build. */
#define SPINNING_RUNTIME_SHARE 0.25

static bool spins(const struct code_time *time, double share)
{
	uint64_t ns = time->activity.ns[ACTIVITY_WAITING];

	return ns > 0 && (double)ns >= share * (double)time->ns;
}

static bool is_spinning_runtime(const struct function_times *times, unsigned file)
{
	if (!libraries_find(times->files[file].libraries.member, ROLE_THREADS))
		return false;

	struct code_time time = function_times_of_file(times, file);
	return spins(&time, SPINNING_RUNTIME_SHARE);
}

static bool only_waits(const struct function_times *times, const struct library_match *code)
{
	return code->waits ||
	       (libraries_find(code->member, ROLE_POLLING) && waiting_is_rank(times));
}

/* Arithmetic is work even there, as in a reduction. */
static struct activity_time with_other_as_waiting(struct activity_time activity)
{
	activity.ns[ACTIVITY_WAITING] += TAKE(activity.ns[ACTIVITY_OTHER], 0);
	return activity;
}

static struct activity_time all_waiting(const struct code_time *time)
{
	return (struct activity_time){ .ns[ACTIVITY_WAITING] = time->ns };
}

struct activity_time waiting_activity_of(const struct function_times *times,
					 const struct timed_function *function)
{
	if (only_waits(times, &function->libraries))
		return all_waiting(&function->time);
	if (spins(&function->time, SPINNING_FUNCTION_SHARE) ||
	    is_spinning_runtime(times, function->file))
		return with_other_as_waiting(function->time.activity);
	return function->time.activity;
}

/* Replaces what the samples showed of some code with what is known of it. */
static void revise(struct activity_time *sum, const struct activity_time *seen,
		   struct activity_time known)
{
	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		sum->ns[activity] = sum->ns[activity] + known.ns[activity] - seen->ns[activity];
}

/* A server that asks which sockets are ready is at work. A rank that does so waits for a message.
 */
static uint64_t waiting_in_kernel(const struct function_times *times)
{
	const uint64_t *trait_ns = times->total.trait_ns;

	return KERNEL_PER_YIELD * trait_ns[CODE_YIELDS] +
	       (trait_ns[CODE_POLLS] > 0 && waiting_is_rank(times) ? trait_ns[CODE_POLLS] : 0);
}

struct activity_time waiting_activity(const struct function_times *times)
{
	struct activity_time sum = times->total.activity;

	for (size_t i = 0; i < times->function_count; i++)
		revise(&sum, &times->functions[i].time.activity,
		       waiting_activity_of(times, &times->functions[i]));
	for (unsigned file = 0; file < times->file_count; file++) {
		bool waits = only_waits(times, &times->files[file].libraries);

		if (!waits && !is_spinning_runtime(times, file))
			continue;

		struct code_time rest = function_times_unnamed(times, file);
		revise(&sum, &rest.activity,
		       waits ? all_waiting(&rest) : with_other_as_waiting(rest.activity));
	}

	uint64_t in_kernel_ns = MIN(sum.ns[ACTIVITY_KERNEL], waiting_in_kernel(times));
	sum.ns[ACTIVITY_KERNEL] -= in_kernel_ns;
	sum.ns[ACTIVITY_WAITING] += in_kernel_ns;
	return sum;
}

static const struct library *waited_in(const struct library_match *match)
{
	return libraries_find(match->member, ROLE_MESSAGES)
		       ?: libraries_find(match->member, ROLE_THREADS)
				  ?: libraries_find(match->member, ROLE_POOL);
}

/* For a process that is only seen to wait in the C library's sched_yield(). */
static const struct library *busiest_library(const struct function_times *times)
{
	const struct library *busiest = NULL;
	uint64_t most_ns = 0;

	for (unsigned file = 0; file < times->file_count; file++) {
		const struct library *library = waited_in(&times->files[file].libraries);
		uint64_t ns = library ? function_times_of_file(times, file).ns : 0;

		if (ns > most_ns) {
			most_ns = ns;
			busiest = library;
		}
	}
	return busiest;
}

struct waiting waiting_measure(const struct function_times *times)
{
	struct waiting waiting = { .ns = waiting_activity(times).ns[ACTIVITY_WAITING] };
	uint64_t most_ns = 0, most_in_a_library_ns = 0;
	double recent_ns = 0, recent_waiting_ns = 0;

	for (size_t i = 0; waiting.ns > 0 && i < times->function_count; i++) {
		const struct timed_function *function = &times->functions[i];
		uint64_t ns = waiting_activity_of(times, function).ns[ACTIVITY_WAITING];

		if (ns > most_ns) {
			most_ns = ns;
			waiting.function = function;
		}
		if (ns > most_in_a_library_ns && waited_in(&function->libraries)) {
			most_in_a_library_ns = ns;
			waiting.library = waited_in(&function->libraries);
		}
		recent_ns += function->time.recent_ns;
		recent_waiting_ns +=
			function->time.recent_ns * (double)ns / (double)MAX(function->time.ns, 1);
	}
	for (unsigned file = 0; waiting.ns > 0 && file < times->file_count; file++) {
		double ns = function_times_unnamed(times, file).recent_ns;

		recent_ns += ns;
		recent_waiting_ns += only_waits(times, &times->files[file].libraries) ? ns : 0;
	}
	waiting.recent_share = recent_waiting_ns / MAX(recent_ns, 1);
	if (waiting.function && !waiting.library &&
	    waiting.function->time.trait_ns[CODE_YIELDS] > 0)
		waiting.library = busiest_library(times);
	return waiting;
}

bool waiting_is_rank(const struct function_times *times)
{
	library_set seen = 0;

	for (size_t i = 0; i < times->file_count; i++)
		seen |= times->files[i].libraries.member;
	for (size_t i = 0; i < times->function_count; i++)
		seen |= times->functions[i].libraries.member;
	return libraries_find(seen, ROLE_MESSAGES);
}
