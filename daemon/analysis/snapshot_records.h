/* Copies processes and findings into the plain records of a snapshot. */
#pragma once

#include "daemon/analysis/finding_table.h"
#include "daemon/analysis/process_table.h"

/* The arrays that the snapshot borrows. Starts as all zeros. */
struct snapshot_records {
	struct process_record *processes;
	struct hot_site_record *hot_sites;
	struct finding *findings;
};

int snapshot_records_fill(struct snapshot_records *records, const struct process_table *processes,
			  const struct finding_table *findings, uint64_t now_ns,
			  struct snapshot *snapshot);

/* A process as outputs and its job see it, but for its hot sites. */
void process_describe(const struct process *process, uint64_t now_ns, struct process_record *ret);

void snapshot_records_done(struct snapshot_records *records);
