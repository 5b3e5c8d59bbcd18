/* Gives what the CPUs' counters have counted to the jobs and processes that did it.
 *
 * A CPU is a job's own if it is in that job's cpuset and in no other's, and nobody else is seen to
 * compute on it. The job gets all of its count, exactly. Every other count is split by samples, and
 * is then an estimate. So is that of a single process, which never has a CPU to itself for sure. */
#pragma once

#include "daemon/analysis/analysis.h"
#include "daemon/estimates/cpu_counts.h"

/* Call it once the counts have been read and the samples of the same interval have been taken. */
void counted_work_share_out(struct analysis *analysis, struct cpu_counts *counts, uint64_t now_ns);
