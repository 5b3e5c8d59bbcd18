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

#include <vecmond/cpu_list.h>
#include <vecmond/tracer.h>

/* One program image, from a fork or an execve() to the next. */
struct traced_process {
	unsigned threads;
	bool is_32_bit;
	bool surveyed; /* Its mapped files have been looked at. */
	bool boxes_nans;
	struct signal_actions actions;
};

struct tracee {
	struct watched id;
	struct traced_process *process;
	pid_t starter; /* The thread that made it, or 0. */
	bool started;  /* It has had its first stop. */
	bool asked;    /* To stop, and it has not yet. */
	bool paused;   /* By job control. */
	unsigned cpu;  /* At its last sample. */
	uint64_t sampled_at_ns;
	unsigned idle_ticks;
	bool sets_action;    /* It has entered a call that changes one that is guarded. */
	uint64_t stepped_to; /* Where its last trap left it. */
	struct stop stop;
	struct signal_guard guard;
	struct flood flood;
};

struct tracer {
	struct register_backend backend;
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

	/* For sampling. */
	bool sampling; /* The back end is open. */
	int timer;
	uint64_t periods_ns[CPUS_MAX];
	unsigned cpu_count;
	size_t turn;
	struct stack_wishes wishes;
	struct reading **queue;
	size_t queued;
	uint64_t overruns;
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
