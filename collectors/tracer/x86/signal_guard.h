/* Gives a program back what the tracer's traps take from it.
 *
 * If a trap finds its signal, SIGFPE or SIGTRAP, blocked or ignored, the kernel unblocks it and
 * resets its action before the tracer hears of it. So both are noted beforehand: exactly while the
 * thread's system calls are followed, and otherwise as of its last stop. */
#pragma once

#include "collectors/tracer/x86/remote.h"

#define GUARDED_COUNT 2

/* Of a process. Starts zeroed. */
struct signal_actions {
	struct kernel_action each[GUARDED_COUNT];
	bool was_default[GUARDED_COUNT]; /* At the last look. */
};

/* Of a thread. */
struct signal_guard {
	pid_t tid;
	struct signal_actions *actions;
	uint64_t blocked;
	bool exact;	/* Every call since that mask was noted has been followed. */
	bool disturbed; /* A stop that was asked for has been used up: see remote_step(). */
};

/* Whether a trap has been raised, and has yet to be reported. */
bool signal_guard_trap_is_due(const struct signal_guard *guard);

/* Both are for a stop that is no trap. For the second, the thread must not be in a call that is to
 * restart. `afresh` reads the actions even if they look unchanged. */
void signal_guard_note_mask(struct signal_guard *guard);
void signal_guard_note_actions(struct signal_guard *guard, bool afresh);

/* After execve(), which leaves no handler. */
void signal_guard_note_ignored(struct signal_guard *guard);

/* At the stop for a trap that raised this signal. */
void signal_guard_mend(struct signal_guard *guard, int signal);

/* After remote_step(). */
void signal_guard_mend_step(struct signal_guard *guard);
