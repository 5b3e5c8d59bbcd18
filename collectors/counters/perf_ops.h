/* The kernel's counting events, behind function pointers so that tests can script them.
 * Every call returns 0 or a negative errno. */
#pragma once

#include "collectors/counters/plan/perf_request.h"

#include <sys/types.h>

struct perf_counter;

/* Where to count: a CPU with pid -1, or a thread with cpu -1, or a thread while it is on a CPU. */
struct perf_target {
	pid_t pid; /* 0 is the calling thread. */
	int cpu;
	bool inherit; /* Also the threads and processes that it starts. */
	bool on_exec; /* The next execve() enables the counter. */
};

/* Cumulative since the counter was opened. */
struct reading {
	uint64_t value;
	uint64_t enabled_ns; /* How long it has wanted a hardware counter. */
	uint64_t running_ns; /* How long it has had one. */
};

struct perf_ops {
	/* Without a leader the counter leads a new group, which starts disabled. */
	int (*open)(const struct perf_ops *ops, const struct perf_request *request,
		    struct perf_target target, struct perf_counter *leader,
		    struct perf_counter **ret);
	/* Starts or stops the whole group. */
	int (*enable)(struct perf_counter *leader, bool on);
	int (*read)(struct perf_counter *counter, struct reading *ret);
	void (*close)(struct perf_counter *counter);
};
