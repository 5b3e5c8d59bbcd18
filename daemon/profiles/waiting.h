/* Finds the time that a process spends on a CPU only to wait for another thread or process. Pure.
 *
 * A single sample shows it if its loop has the hint of a spin loop, or has just called
 * sched_yield(). Code that polls has no such mark, as in MPI, so config/libraries/ names it. */
#pragma once

#include "daemon/profiles/function_times.h"

/* The whole process's time by activity. */
struct activity_time waiting_activity(const struct function_times *times);

/* The same for one of its functions. */
struct activity_time waiting_activity_of(const struct timed_function *function);

/* Where a process waits most. The pointers are into its table. */
struct waiting_place {
	const struct timed_file *file;
	const struct timed_function *function;
	const struct caller_vote *caller; /* The surest of any function that waits. */
	const struct library *library;	  /* NULL if it is in none that is known to wait. */
};

/* Returns false if no named function waits. */
bool waiting_place_find(const struct function_times *times, struct waiting_place *ret);
