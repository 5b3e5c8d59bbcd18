/* Follows the floating-point mode of a process's threads, for the fp-mode finding.
 *
 * A Python program imports a module that was linked with -ffast-math. From then on, its thread's
 * samples show flush-to-zero. After three in a row, the caller is asked to search the process's
 * files for the start-up code that sets that mode. In a library, that is a warning. In the
 * executable it is info, since the program chose the mode for itself. */
#pragma once

#include "daemon/rules/diagnosis.h"

struct observation;
struct thresholds;

/* Consecutive samples of one thread in one mode. */
struct mode_run {
	unsigned mode; /* enum fp_mode_flag */
	uint32_t control;
	uint32_t samples;
	uint64_t ns;
};

struct thread_mode {
	uint32_t tid;
	uint64_t seen_ns;
	struct mode_run run;
	struct mode_run earlier;
};

/* Which mapped files carry the start-up code that -ffast-math links in. */
enum fast_math { FAST_MATH_UNKNOWN, FAST_MATH_NONE, FAST_MATH_EXECUTABLE, FAST_MATH_LIBRARY };

struct mode_watch {
	struct thread_mode threads[12];
	bool switches_back; /* The program manages its mode: a thread has restored the default. */
	enum fast_math fast_math;
	uint64_t default_ns; /* When a thread that had left the default was last seen in it. */

	/* The thread that the finding is about. */
	bool departed;
	bool changed;
	struct raw_site raw;
	struct mode_run from, to;
	uint64_t first_ns, last_ns;
	uint64_t samples, hits;
};

void mode_watch_add(struct mode_watch *watch, const struct capture *capture,
		    const struct observation *observation);

/* Whether the diagnosis waits for fast_math to be filled in. */
bool mode_watch_needs_files(const struct mode_watch *watch);

void mode_watch_diagnose(const struct mode_watch *watch, const struct thresholds *thresholds,
			 struct diagnosis *ret);
