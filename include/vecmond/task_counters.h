/* Counters that follow one process with its threads and children, for `vecmond stat`. */
#pragma once

#include <vecmond/counter_report.h>
#include <vecmond/problem.h>

#include <sys/types.h>

struct counter_settings;
struct host;
struct perf_ops;
struct task_counters;

struct task_count {
	struct event_record event;
	bool counted; /* If not, reason says why. If so, it may hold a note: "user mode only". */
	double value; /* Scaled for multiplexing. */
	double raw;
	double coverage;
	char reason[256];
	char remedy[256];
};

/* names are table events, aliases or perf's spellings; with none it takes this CPU's defaults.
 * An event that this host cannot count is no error; a name that means nothing is -EINVAL. */
int task_counters_new(const struct host *host, const struct perf_ops *ops,
		      const struct counter_settings *settings, const char *const names[],
		      size_t name_count, struct problem *problem, struct task_counters **ret);

/* Starts counting pid now, or at its next execve() if on_exec is set. */
void task_counters_attach(struct task_counters *counters, pid_t pid, bool on_exec);

/* Returns the number of counts, which stay valid until the next call. */
size_t task_counters_read(struct task_counters *counters, const struct task_count **ret);

void task_counters_free(struct task_counters *counters); /* Accepts NULL. */
DEFINE_CLEANUP(struct task_counters *, task_counters_free)
