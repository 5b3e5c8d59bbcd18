#include "daemon/estimates/host_totals.h"

#include "daemon/estimates/peak.h"

#include <vecmond/array.h>

#include <math.h>

/* The host's recent arithmetic fades to 1/e in this time. */
#define RECENT_NS (5 * NS_PER_S)

/* A busy sibling thread or a cold core makes the peak read low, so it is measured again. */
#define PEAK_FIRST_PAUSE_NS NS_PER_S
#define PEAK_LAST_PAUSE_NS (3600 * NS_PER_S)

double host_totals_peak(struct host_totals *totals, uint64_t now_ns)
{
	double *peak = &totals->arithmetic.peak_flops;

	if (now_ns < totals->peak_due_ns)
		return *peak;
	*peak = *peak > 0 ? fmax(*peak, peak_measure()) : peak_measure();
	totals->peak_pause_ns =
		MIN(MAX(2 * totals->peak_pause_ns, PEAK_FIRST_PAUSE_NS), PEAK_LAST_PAUSE_NS);
	totals->peak_due_ns = now_ns + totals->peak_pause_ns;
	return *peak;
}

void host_totals_add(struct host_totals *totals, const struct operations *operations, double factor)
{
	operations_add(&totals->arithmetic.total, operations, factor);
	operations_add(&totals->arithmetic.recent, operations, factor);
}

void host_totals_add_to_cpu(struct host_totals *totals, unsigned cpu,
			    const double counts[static OPERATION_COUNT], double share)
{
	struct cpu_flops *flops = ARRAY_GROW(totals->cpus, totals->cpu_count, cpu + 1);

	if (!flops)
		return;
	flops->by_class[CLASS_FP_ADD] += share * counts[OPERATION_ADDS];
	flops->by_class[CLASS_FP_MUL] += share * counts[OPERATION_MULS];
	flops->by_class[CLASS_FP_DIV] += share * counts[OPERATION_DIVS];
	flops->by_class[CLASS_FP_FMA] += share * counts[OPERATION_FMAS] * 2;
}

struct host_arithmetic host_totals_report(struct host_totals *totals, uint64_t now_ns)
{
	struct host_arithmetic *host = &totals->arithmetic;
	uint64_t elapsed_ns = totals->faded_ns ? now_ns - totals->faded_ns : 0;
	double kept = exp(-(double)elapsed_ns / (double)RECENT_NS);
	struct operations before = host->recent;

	host->recent = (struct operations){ 0 };
	operations_add(&host->recent, &before, kept);
	host->recent_seconds = (host->recent_seconds + ns_to_seconds(elapsed_ns)) * kept;
	totals->faded_ns = now_ns;
	return *host;
}

void host_totals_report_cpu(const struct host_totals *totals, struct cpu_record *record)
{
	if (record->cpu < totals->cpu_count)
		memcpy(record->estimated_flops, totals->cpus[record->cpu].by_class,
		       sizeof(record->estimated_flops));
}

void host_totals_done(struct host_totals *totals)
{
	free(totals->cpus);
}
