/* The process that `stat` reports on: a command that it runs, or one that was already running. */
#pragma once

#include <vecmond/base.h>

#include <sys/types.h>

struct subject {
	pid_t pid;
	int pidfd; /* Readable once it has ended. */
	int gate;  /* For a command: a socket to the child until it has called execve(). */
	bool is_child;
};

/* Forks a child that waits at the gate, so that counting and sampling can start before it. */
int subject_prepare(char *const command[], struct subject *ret);

/* Lets the child run the command. Returns the errno of a failed execve(), negated. */
int subject_release(struct subject *subject);

int subject_attach(pid_t pid, struct subject *ret);

/* Ends the command and its descendants: with SIGTERM, and with SIGKILL if that takes too long. */
void subject_terminate(const struct subject *subject);

/* Waits for the command, and returns its exit status as a shell would. 0 for any other process. */
int subject_reap(struct subject *subject);

/* A child that is still at the gate exits. */
void subject_done(struct subject *subject);
