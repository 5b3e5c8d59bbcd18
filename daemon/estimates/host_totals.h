/* The arithmetic of the whole host and of each CPU, and the peak that it is held against. */
#pragma once

#include <vecmond/snapshot.h>

/* Starts as all zeros. */
struct host_totals {
	struct host_arithmetic arithmetic;
	uint64_t faded_ns;
	uint64_t peak_due_ns;
	uint64_t peak_pause_ns;
	struct cpu_flops {
		double by_class[FLOP_CLASSES];
	} *cpus;
	size_t cpu_count;
};

/* As in peak.h. Now and then it runs the loop again. */
double host_totals_peak(struct host_totals *totals, uint64_t now_ns);

/* Adds operations * factor, which have just been done. */
void host_totals_add(struct host_totals *totals, const struct operations *operations,
		     double factor);

/* Adds a share of some estimated counts to a CPU's. */
void host_totals_add_to_cpu(struct host_totals *totals, unsigned cpu,
			    const double counts[static OPERATION_COUNT], double share);

struct host_arithmetic host_totals_report(struct host_totals *totals, uint64_t now_ns);
void host_totals_report_cpu(const struct host_totals *totals, struct cpu_record *record);

void host_totals_done(struct host_totals *totals);
