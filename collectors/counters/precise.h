/* Gets the most precise cycles event that the kernel will give, short of what perf needs.
 *
 * x86 refuses precise_ip on a counting event, so precise cycles are a sampling event with no ring
 * buffer, whose samples the kernel discards. */
#pragma once

#include "collectors/counters/perf_ops.h"
#include "collectors/counters/plan/plan.h"

/* What the kernel granted. */
struct precision {
	uint8_t level;
	bool substitute; /* The table's event, in place of generic cycles. */
};

bool precise_uses_ibs(const struct planned_pmu *pmu);

/* Opens the event as the leader of a new group. */
int precise_open(const struct perf_ops *ops, const struct planned_pmu *pmu,
		 struct perf_request cycles, struct perf_target target,
		 struct precision *ret_precision, struct perf_counter **ret);

/* Where the kernel grants only plain cycles, makes the event read the counter that has those
 * already, so that it takes no counter and no turn of its own. */
void precise_share_plain_cycles(struct event_plan *plan, const struct host *host,
				const struct perf_ops *ops);

/* Sets the record's native to what was granted, in perf's spelling. */
void precise_describe(const struct planned_pmu *pmu, struct precision precision,
		      struct event_record *record);
