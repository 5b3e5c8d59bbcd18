/* Finds the time that a process spends on a CPU only to wait for another thread or process. Pure.
 *
 * Most waiting shows in the code itself: the loop has a pause instruction or a row of no-ops, or it
 * has just called sched_yield(). A function that mostly does that is waiting as a whole. Code that
 * polls has no such mark, as in MPI, so config/libraries/ names it. Over TCP, most of
 * that polling is in the kernel, where the system call tells it from input and output. */
#pragma once

#include "daemon/profiles/function_times.h"

/* The whole process's time by activity. */
struct activity_time waiting_activity(const struct function_times *times);

/* The same for one of its functions. */
struct activity_time waiting_activity_of(const struct function_times *times,
					 const struct timed_function *function);

/* A process's waiting. The pointers are into its table. */
struct waiting {
	uint64_t ns;
	double recent_share;		       /* In user mode. */
	const struct timed_function *function; /* Where it waits most. NULL if none is known. */
	const struct library *library; /* NULL if it is in none that is known to be waited in. */
};

struct waiting waiting_measure(const struct function_times *times);

/* Whether the process has been seen in a library that passes messages, as a rank of MPI is. */
bool waiting_is_rank(const struct function_times *times);
