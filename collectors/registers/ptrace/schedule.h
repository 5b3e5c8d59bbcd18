/* Which thread to stop next, and when. The ptrace back end and the tracer of `stat --origin` both
 * sample by this schedule.
 *
 * Sampling goes in rounds. A round stops one runnable thread on each CPU whose period has passed,
 * and threads that share a CPU take turns. Two rules spare a command whose threads wait for each
 * other, so that a stop of one holds up all:
 *
 * - Outside a burst, a round stops only one thread, and there are at most 37 rounds a second.
 * - While the command keeps every CPU busy, those rounds are four times as far apart.
 *
 * Neither tilts the results, since each capture carries the CPU time that it stands for. */
#pragma once

#include "collectors/registers/ptrace/thread_list.h"

#include <vecmond/command_load.h>
#include <vecmond/cpu_list.h>
#include <vecmond/proc.h>

#include <stdatomic.h>

/* Starts zeroed, apart from the first two members. */
struct schedule {
	bool for_command;   /* As opposed to the whole host. */
	bool one_at_a_time; /* In a burst too, a round stops one thread. Its rounds are shorter. */

	atomic_uint cpu_count;
	_Atomic uint64_t periods_ns[CPUS_MAX]; /* 0 for a CPU that is not sampled. */
	uint64_t due_ns[CPUS_MAX];
	size_t turn; /* The thread that the next round looks at first. */

	struct command_load load;
};

/* The threads that a round chooses from, numbered from 0. */
struct round_threads {
	size_t count;
	/* NULL for one that cannot be stopped now. */
	struct watched *(*get)(void *context, size_t number);
	void (*stop)(void *context, size_t number, const struct task_status *status);
	void *context;
};

/* The only call that may come from another thread. */
void schedule_set_period(struct schedule *schedule, unsigned cpu, uint64_t period_ns);

/* The shortest period of any CPU, or a tenth of a second if that is shorter. */
uint64_t schedule_period_ns(const struct schedule *schedule);

bool schedule_is_in_burst(const struct schedule *schedule);

/* Returns the time from now_ns to the next round. */
uint64_t schedule_run_round(struct schedule *schedule, const struct round_threads *threads,
			    uint64_t now_ns);

/* What a capture of the stopped thread stands for: the CPU time that it has used since the one
 * before. 0 if it has hardly run, and would show the same registers. */
uint64_t schedule_weigh_capture(struct schedule *schedule, struct watched *thread, unsigned cpu);
