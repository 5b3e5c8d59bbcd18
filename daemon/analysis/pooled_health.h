/* The evidence of processes that are too brief to be judged one by one.
 *
 * A job of 8 s gives about 32 samples, and a verdict takes 100. On a host that runs only such
 * jobs no process is ever healthy. But a few of them together have shown as much clean work as one
 * healthy process, so their CPUs count as healthy for the host. Each keeps its own verdict. */
#pragma once

#include "daemon/analysis/process_table.h"

/* What the processes that have ended left behind. It fades. Starts as all zeros. */
struct pooled_health {
	double samples;
	double busy_ns; /* As in a struct load. */
};

/* Call when a process is concluded. */
void pooled_health_take(struct pooled_health *pool, const struct process *process);

void pooled_health_fade(struct pooled_health *pool, uint64_t elapsed_ns);

/* The CPUs that clean processes have kept busy lately, beside those that run and are healthy. 0 if
 * all of them together have fewer than min_samples. */
double pooled_health_cpus(const struct pooled_health *pool, const struct process_table *processes,
			  unsigned min_samples, uint64_t now_ns);
