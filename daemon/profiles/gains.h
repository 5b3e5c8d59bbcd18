/* Finds the code of a process that has a faster form, the step that its owner can take, and what
 * that would give. Pure.
 *
 * The bound takes the code to speed up by all that the vector unit allows, and to have as much of
 * the time as the error of the samples allows. The likely gain is a forecast from what replay has
 * seen of its loop, and 1 if it has seen nothing. Installed code is listed only if a better library
 * or build is known. */
#pragma once

#include "daemon/profiles/function_times.h"
#include "daemon/profiles/next_step.h"

struct gain {
	enum reason reason;
	const struct library *library; /* For STEP_LIBRARY. */
	const struct timed_file *file;
	const struct timed_function *function;	 /* The hottest. NULL if none has a name. */
	const struct caller_vote *surest_caller; /* Of any part of its code. */
	struct code_time time;
	struct loop_notes loops;
	/* For the steps of file_gains.h: the time of its known functions, now and likely
	 * afterwards. */
	double ns_before;
	double ns_after;
	struct next_step next;
	double at_most; /* These two are factors, for the whole process. */
	double likely;
};

/* A library's hottest function may be a wrapper with no arithmetic, at which no stack is taken. */
static inline const struct caller_vote *gain_caller(const struct gain *gain)
{
	bool own = gain->function &&
		   (gain->function->caller.lead > 0 || gain->function->time.ns >= gain->time.ns);

	return own ? &gain->function->caller : gain->surest_caller;
}

#define GAINS_MAX (TIMED_FUNCTIONS_MAX + 2 * TIMED_FILES_MAX)

/* Writes those with enough samples and time, the likeliest to save most first, and returns how
 * many. They point into times. */
size_t gains_find(const struct function_times *times, const struct vector_unit *unit,
		  const struct string_table *strings, struct gain gains[static GAINS_MAX]);
