/* The process that `stat` reports on: a command that it runs, or one that was already running.
 *
 * For a command, this module alone waits: it reaps the command and the orphans that `stat` adopts.
 * All calls come from the main thread. */
#pragma once

#include "daemon/commands/stat/signal_relay.h"

#include <vecmond/proc.h>
#include <vecmond/tracer.h>

struct subject {
	pid_t pid;
	bool is_command;
	int pidfd; /* For a running process: readable once it has ended. */

	int gate;	 /* A socket on which the child waits to call execve(). */
	int stop_signal; /* That has stopped it. 0 once `stat` has stopped too. */
	bool ended;
	int exit_code; /* Once it has ended, as a shell would have it. */
	int signal;    /* That it died of, or 0. */
	uint64_t ended_ns;
	uint64_t reaped_cpu_ns; /* Of the command and the orphans that have ended. */
	struct tracer *tracer;	/* Borrowed. If there is one, it gets all news. */
	struct signal_relay relay;
	struct family *inherited; /* The children that `stat` had from the start. */
};

#define SUBJECT_NONE ((struct subject){ .pidfd = -1, .gate = -1 })

/* Forks a child that waits at the gate, so that counting and sampling can start before it.
 * From then on every signal is blocked in `stat`. Call before any thread starts. */
int subject_prepare(char *const command[], struct subject *subject);

/* Blocks the signals that end the watch of a running process. Call before any thread starts. */
int subject_attach(pid_t pid, struct subject *subject);

/* Closes `stat`'s copies of the descriptors that the command has inherited, so that a pipe ends
 * when the command closes it. Keeps standard error, and those that are open on one of the
 * paths, of which any may be NULL. */
void subject_hand_over_descriptors(const char *const paths[], size_t count);

/* Lets the child run the command. Returns the errno of a failed execve(), negated. */
int subject_release(struct subject *subject);

/* Takes all news of `stat`'s children, without waiting. If the command has stopped, so does `stat`.
 */
void subject_collect(struct subject *subject);

/* How many of the command and the orphans that it left still run. ret_first may be NULL. */
size_t subject_count_running(const struct subject *subject, pid_t *ret_first);

/* What the command and all its descendants have used so far. 0 for a process that was running. */
uint64_t subject_cpu_time_ns(const struct subject *subject);

/* Ends the command and its descendants: with SIGTERM, and with SIGKILL if that takes too long. */
void subject_terminate(struct subject *subject);

/* Frees what is left of the command from the tracer. */
void subject_untrace(struct subject *subject);

/* A child that is still at the gate exits. */
void subject_done(struct subject *subject);
