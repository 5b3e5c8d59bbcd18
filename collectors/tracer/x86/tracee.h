/* The tracer's tables, which the files of this folder share. */
#pragma once

#include "collectors/registers/backend.h"
#include "collectors/registers/ptrace/reading.h"
#include "collectors/registers/ptrace/stop.h"
#include "collectors/registers/ptrace/thread_list.h"
#include "collectors/registers/task/tasks.h"
#include "collectors/tracer/x86/allowance.h"
#include "collectors/tracer/x86/flood.h"
#include "collectors/tracer/x86/signal_guard.h"

#include <vecmond/tracer.h>

struct sampling;

/* Which of a process's new NaNs may get a mark in their payload. From the most to the fewest. */
enum marking { MARK_ALL, MARK_FLOATS_ONLY, MARK_NONE };

/* One program image, from a fork or an execve() to the next. */
struct traced_process {
	unsigned threads;
	bool is_32_bit;
	uint64_t surveyed_code_kib; /* How much code it had mapped at the last survey. */
	enum marking marking;
	struct signal_actions actions;
};

struct tracee {
	struct watched id;
	struct traced_process *process;
	pid_t starter;	      /* The thread that made it, or 0. */
	bool started;	      /* It has had its first stop. */
	bool asked;	      /* It has been asked to stop, and has not stopped yet. */
	bool paused;	      /* It is stopped by job control. */
	unsigned idle_rounds; /* Of sampling, since it was last found running. */
	bool sets_action;     /* It is in a call that sets the action of SIGFPE or SIGTRAP. */
	uint64_t stepped_to;  /* Where its last trap left it. */
	struct stop stop;
	struct signal_guard guard;
	struct flood flood;
};

struct tracer {
	struct sampling *sampling;
	struct tracer_listener listener;
	struct native native;
	pid_t command;
	struct tracee **tracees;
	size_t count;
	uint64_t leave_by_ns; /* 0 until it is time to let go. */
	struct allowance for_traps;
	struct allowance for_calls;

	struct mapping_cache mappings;
	struct tracee *trapped;
	struct reading trap;
	struct reading starter;
};

static inline struct tracee *tracee_find(const struct tracer *tracer, pid_t tid)
{
	for (size_t i = 0; i < tracer->count; i++)
		if (tracer->tracees[i]->id.tid == tid)
			return tracer->tracees[i];
	return NULL;
}

static inline void tracee_ask_to_stop(struct tracee *tracee)
{
	tracee->asked = ptrace(PTRACE_INTERRUPT, tracee->id.tid, NULL, NULL) == 0;
}

static inline void tracer_tell_blind(const struct tracer *tracer, const char *where)
{
	tracer->listener.blind(tracer->listener.context, where);
}
