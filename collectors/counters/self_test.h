/* Holds events against loops of known work. An event that a hypervisor filters, or that an Arm
 * core lacks, opens and runs like any other: only its count gives it away. */
#pragma once

#include "collectors/counters/perf_ops.h"
#include "collectors/counters/plan/plan.h"

/* Tries each event that has not been proven yet, and sets or lifts the vetoes on its counters.
 * Returns whether a later run could still change anything. */
bool self_test_run(struct event_plan *plan, const struct host *host, const struct perf_ops *ops);

/* Lowers each PMU's number of counters to what it has here: a hypervisor may pass on fewer. */
void self_test_size_pmus(struct event_plan *plan, const struct perf_ops *ops);
