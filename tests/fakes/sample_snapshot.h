/* A snapshot of a made-up host that has a record of every kind, for tests to change and render.
 * CPU n is on socket n % 2 and shares a core with CPU n ^ 2. Its counts are n + 1 thousand. */
#pragma once

#include <vecmond/snapshot.h>

enum sample_event {
	SAMPLE_CLOCK,
	SAMPLE_CYCLES,
	SAMPLE_FLOPS,
	SAMPLE_ADDS,
	SAMPLE_ASSISTS,
	SAMPLE_EXTRA,
	SAMPLE_EVENT_COUNT
};

/* The snapshot points at the other members. */
struct sample {
	struct snapshot snapshot;
	struct event_record events[SAMPLE_EVENT_COUNT];
	struct pmu_record pmu;
	struct job_record job;
	struct hot_site_record hot_site;
	struct finding findings[2]; /* Active, with the same labels. */
	struct count_record *counts;
	struct group_record *groups;
	struct cpu_record *cpus;
	struct workload_record *workloads;
	struct process_record *processes;
};

/* Each process has a workload of its own. */
struct sample *sample_new(size_t cpu_count, size_t process_count);

void sample_free(struct sample *sample);
DEFINE_CLEANUP(struct sample *, sample_free)
