/* One CPU's totals under one plan, which outlive the counters that feed them. */
#pragma once

#include "collectors/counters/cpu_counters.h"

struct event_total {
	double value;
	double raw;
	double coverage;
	bool measured;
};

struct group_total {
	uint64_t enabled_ns;
	uint64_t running_ns;
};

struct cpu_totals {
	struct cpu_counters *counters;
	struct event_total *events; /* As the plan's events and groups. */
	struct group_total *groups;
};

/* Every CPU that has been counted on, in order. */
struct counted_cpus {
	struct cpu_totals *items;
	size_t count;
};

/* Adds a CPU, unless it is there. Borrows plan and ops. */
int counted_cpus_add(struct counted_cpus *cpus, const struct event_plan *plan,
		     const struct perf_ops *ops, unsigned cpu);

/* Fills the empty list to for a new plan, with the totals of each series that both plans have. */
int counted_cpus_carry_over(const struct counted_cpus *old, const struct event_plan *plan,
			    struct counted_cpus *to);

/* Closes the counters too. */
void counted_cpus_done(struct counted_cpus *cpus);

/* Adds the interval that its counters have just read. */
void cpu_totals_update(struct cpu_totals *totals);

/* Whether this CPU is meant to count the event now. */
bool cpu_totals_wants(const struct cpu_totals *totals, const struct planned_event *event);

/* Why an event that it wants does not count, as an error for plan_explain(), or 0. */
int cpu_totals_error(const struct cpu_totals *totals, const struct planned_event *event);
