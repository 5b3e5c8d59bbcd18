/* Turns the accounts into what the rest of vecmond sees: the report and the two statuses. */
#pragma once

#include "collectors/counters/cpu_totals.h"

/* The storage behind a counter_report. All zeros is an empty one. */
struct report_buffer {
	struct counter_report report;
	struct event_record *events;
	uint32_t *event_numbers; /* For each planned event, its index in events. */
	struct count_record *counts;
	struct group_record *groups;
	size_t event_room, number_room, count_room, group_room;
	struct pmu_record pmus[HOST_PMUS_MAX];
};

/* first_threads holds one CPU of each core. Without memory the report is empty. */
void report_buffer_fill(struct report_buffer *buffer, const struct event_plan *plan,
			const struct accounts *accounts, const struct cpu_list *first_threads);

void report_buffer_done(struct report_buffer *buffer);

/* The least precision that any CPU of a PMU counts with. Returns false if none does. */
bool report_precision(const struct accounts *accounts, unsigned pmu, struct precision *ret);

void report_status(const struct event_plan *plan, const struct accounts *accounts,
		   const struct host *host, struct source_status *ret_counters,
		   struct source_status *ret_precise);
