/* Turns the totals into what the rest of vecmond sees: the report and the two statuses. */
#pragma once

#include "collectors/counters/cpu_totals.h"

/* The storage behind a counter_report. All zeros is an empty one. */
struct count_records {
	struct counter_report report;
	struct event_record *events;
	uint32_t *event_numbers; /* For each planned event, its index in events. */
	struct count_record *counts;
	struct group_record *groups;
	size_t event_room, number_room, count_room, group_room;
	struct pmu_record pmus[HOST_PMUS_MAX];
};

/* first_threads holds one CPU of each core. Without memory the report is empty. */
void count_records_fill(struct count_records *records, const struct event_plan *plan,
			const struct counted_cpus *cpus, const struct cpu_list *first_threads);

void count_records_done(struct count_records *records);

/* The least precision that any CPU of a PMU counts with. Returns false if none does. */
bool least_precision(const struct counted_cpus *cpus, unsigned pmu, struct precision *ret);

void describe_status(const struct event_plan *plan, const struct counted_cpus *cpus,
		     const struct host *host, struct source_status *ret_counters,
		     struct source_status *ret_precise);
