/* Counts loops of known work, so that anyone can verify the event table of their CPU. */
#pragma once

#include <vecmond/counter_report.h>
#include <vecmond/problem.h>

struct event_plan;
struct host;
struct perf_ops;

struct counter_check {
	struct event_record event;
	char loop[32];	 /* "f64 256 add" */
	double expected; /* For an event that is not in FLOPs, only the least that is plausible. */
	bool at_least;
	bool counted; /* If not, problem says why. */
	double count;
	bool passed;
	struct problem problem;
};

/* Checks each event that has a loop, in the calling thread, for some milliseconds each.
 * Returns how many checks there are, or -ENOMEM. The caller frees them with free(). */
int counter_checks_run(const struct event_plan *plan, const struct host *host,
		       const struct perf_ops *ops, struct counter_check **ret);
