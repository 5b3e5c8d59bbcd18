/* What each CPU's counters have counted in the last interval, and a process's part in that. Pure.
 *
 * Counters run by CPU, and not by task, so that a context switch costs nothing more. Samples say
 * who ran: a process's part of the FLOPs is its part of the sampled arithmetic, weighed by lanes.
 */
#pragma once

#include "daemon/estimates/cpu_visits.h"

#include <vecmond/counter_report.h>
#include <vecmond/operations.h>

/* Each is NaN if it is not counted. */
struct counted_figures {
	double counts[OPERATION_COUNT];
	double peak_flops; /* As in tries.h, where the CPU tells the precisions apart. */
};

struct cpu_count {
	struct counted_figures totals;
	struct counted_figures step;
	/* The step, and earlier ones in which no sample showed who computed. */
	struct counted_figures unshared;
	unsigned unshared_steps;
	struct sampled_work work; /* Of all processes in this step. The caller adds it up. */
};

/* Starts as all zeros. */
struct cpu_counts {
	struct cpu_count *cpus;
	size_t count;
	bool has_flops;
	bool has_instructions;
};

/* Begins a step. */
void cpu_counts_read(struct cpu_counts *counts, const struct counter_report *report);

/* All of a CPU's step, as counted. peak_flops is as in peak.h. */
struct operations cpu_count_whole(const struct cpu_count *cpu, double peak_flops);

/* The part of it that goes with some of its samples, as an estimate. */
struct operations cpu_count_part(const struct cpu_count *cpu, const struct sampled_work *work,
				 double peak_flops);

void cpu_counts_done(struct cpu_counts *counts);
