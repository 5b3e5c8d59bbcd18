/* Stops one thread for as long as it takes to read its registers, and undoes what that does to it.
 *
 * To a system call a stop looks like a signal, and nothing tells an ordinary user whether a running
 * thread is in one. So the thread is put right before it returns to its program: a call that failed
 * with EINTR is repeated, a transfer that was cut short is finished, and a set-user-id program is
 * executed again. A signal of the program's own has its usual effect throughout.
 *
 * The thread is traced only from stop_begin() until STOP_OVER. Nothing here waits, and all calls
 * come from one thread. They poll, because the wait loop of `stat` takes its children's reports. */
#pragma once

#include "collectors/registers/ptrace/transfer.h"

#include <vecmond/problem.h>

/* What it costs a thread to be stopped for a capture, with cold caches. */
#define PTRACE_CAPTURE_COST_NS (200 * NS_PER_US)

struct stop {
	pid_t pid;
	pid_t tid;
	uint64_t changed_ns; /* When the thread was last told to do something. */
	bool transferring;   /* It is moving the rest of `transfer`. */
	bool restarted;	     /* A call of its that failed is being repeated. */
	bool abandoned;
	/* For a caller that traces the thread all along, and hands its stops to stop_advance().
	 * STOP_OVER then leaves it stopped, to be resumed with this signal. */
	bool kept;
	int signal;
	struct transfer transfer;
};

enum stop_state {
	STOP_PENDING, /* Call stop_advance() again soon. */
	STOP_READY,   /* The registers can be read. Then call stop_end(). */
	STOP_OVER,
};

/* Fails if the thread is traced already, off limits or gone. */
int stop_begin(pid_t pid, pid_t tid, struct stop *ret);

enum stop_state stop_advance(struct stop *stop);
enum stop_state stop_end(struct stop *stop);

/* For a thread in STOP_READY that was not in a system call: lets it run on, still traced, and asks
 * it to stop again. In either order. The stop is then pending. */
void stop_let_run(struct stop *stop);
void stop_ask_again(struct stop *stop);

/* Brings a pending stop to its end soon, even if a transfer then stays short. */
void stop_abandon(struct stop *stop);

/* Whether vecmond may trace a process. Does not stop it. */
int stop_probe(pid_t pid, struct problem *problem);
