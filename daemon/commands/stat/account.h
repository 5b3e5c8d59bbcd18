/* The totals of a whole run: its CPU time, where that went, and how much arithmetic it did. Pure.
 *
 * The CPU time is the kernel's own figure, and samples only say how it divides. */
#pragma once

#include <vecmond/snapshot.h>
#include <vecmond/task_counters.h>

/* An event of the report. Where no counter has counted it, it may have an estimate. */
struct run_event {
	/* For an estimate, value is NaN if it covers too little, and reason then says so. */
	struct task_count count;
	bool estimated;
	double error; /* Of an estimate: two standard errors, as a share of it. */
};

struct account {
	uint64_t cpu_ns;
	struct mix mix;		       /* As it was sampled. */
	double scale;		       /* Turns sampled time into CPU time. */
	struct activity_time activity; /* Adds up to cpu_ns. */
	struct hot_functions functions;
	struct operations operations;
	struct run_event *events;
	size_t event_count;
};

/* cpu_ns is 0 if it is unknown. Returns 0 or -ENOMEM. */
int account_make(const struct snapshot *snapshot, uint64_t cpu_ns, const struct task_count counts[],
		 size_t count_count, struct account *ret);

/* Whether a back end of this name stops threads to sample them, where others use a timer. */
bool backend_stops_threads(const char *name);

/* The factor that turns sampled time into CPU time.
 *
 * A timer's samples fall evenly on all the CPU time, so if their sum is off, that is chance, and
 * all are scaled. A sample by ptrace stands for an exact time. What those leave over was not seen:
 * it is the time of brief processes, and of each thread after its last sample. */
double account_scale(double cpu_time, double sampled_time, bool stops_threads);

void account_done(struct account *account);
