/* Holds events against loops of known work. An event that a hypervisor filters, or that an Arm
 * core lacks, opens and runs like any other: only its count gives it away. */
#pragma once

#include "collectors/counters/known_loops.h"
#include "collectors/counters/plan/plan.h"

#define ERROR_NO_LOOP (-ENOEXEC)

struct loop_count {
	const struct known_loop *loop;
	unsigned rounds;
	double counted;
};

/* Counts one event over its loop in the calling thread, which meanwhile stays on the plan's CPUs.
 * Returns ERROR_NO_LOOP if no loop exercises the event, or an error for plan_explain(). */
int self_test_count(const struct event_plan *plan, const struct host *host,
		    const struct perf_ops *ops, const struct planned_event *event, unsigned rounds,
		    struct loop_count *ret);

/* The lowest count that a working event could give. */
double loop_least_plausible(const struct loop_count *run);

/* Tries each event that has not been proven yet, and sets or lifts the vetoes on its counters.
 * Returns whether a later run could still change anything. */
bool self_test_run(struct event_plan *plan, const struct host *host, const struct perf_ops *ops);
