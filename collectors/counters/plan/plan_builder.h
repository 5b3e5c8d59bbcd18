/* Turns the host's PMUs, their tables and the settings into a plan, for plan_build().
 * Adding an event that the plan has already does nothing. Errors are negative. */
#pragma once

#include "collectors/counters/plan/plan.h"

struct builder {
	const struct host *host;
	const struct counter_settings *settings;
	struct problem *problem;
	struct event_plan *plan;
	unsigned extra_count;
	struct event_table tables[HOST_PMUS_MAX]; /* Of the core PMUs; empty for an unknown CPU. */
};

/* Points a raw or generic request at the core PMU with this index. */
struct perf_request builder_aim(const struct event_plan *plan, unsigned index,
				struct perf_request request);

/* Starts an event that has no terms yet. */
struct planned_event builder_describe(const struct builder *builder, unsigned pmu,
				      const struct event_name *name, const char *unit,
				      const char *quality);

/* Adds an event that is one counter of its own. */
int builder_add_simple(struct builder *builder, struct planned_event *event, const char *group,
		       struct planned_counter counter, double weight);

/* Adds an event that this host lacks, so that the reason is reported. */
int builder_add_missing(struct builder *builder, const struct planned_event *event);

/* Adds an event in perf's spelling, on each PMU that takes it. */
int builder_add_extra(struct builder *builder, const char *text);
