/* Adds runs up to a job's record, so that a fleet's account is worded as one host's is. */
#pragma once

#include "daemon/commands/job/host_runs.h"

#include <vecmond/job.h>

/* Fills in the totals, verdict and findings, but neither the id, the times nor the cores.
 * count is above 0. */
void run_sum(const struct host_run runs[], size_t count, const struct string_table *strings,
	     struct job_record *ret);

/* A job keeps one finding of each kind: the most severe, and of those the first that has words. */
void run_sum_add_finding(struct job_record *sum, const struct job_finding *finding);

/* The share of a run's vector time whose FLOPs are known. */
double run_coverage(const struct host_run *run);

/* When it ended, or else when it was last heard of. */
double run_end(const struct host_run *run);

/* Stops at 285 years. */
uint64_t seconds_to_ns(double seconds);
