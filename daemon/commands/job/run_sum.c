#include "daemon/commands/job/run_sum.h"

#include "daemon/commands/job/main_reason.h"

#include <vecmond/text.h>

#include <math.h>

/* Nanoseconds past this would overflow when two are added. It is 2.5 million core-hours. */
#define SECONDS_MAX 9e9

uint64_t seconds_to_ns(double seconds)
{
	double bounded = MIN(MAX(seconds, 0), SECONDS_MAX), whole = floor(bounded);

	return (uint64_t)whole * NS_PER_S + (uint64_t)llround(1e9 * (bounded - whole));
}

/* A host withdraws an estimate that has come to cover too little, and its coverage with it. The
 * last value that it exported is then out of date. */
double run_coverage(const struct host_run *run)
{
	return run->has_total[TOTAL_FLOPS] ? run->status.coverage : 0;
}

double run_end(const struct host_run *run)
{
	return MAX(run->status.ended > 0 ? run->status.ended : run->status.time, run->started);
}

static double scale_for(const struct host_run runs[], size_t count)
{
	double given = 0;

	for (size_t i = 0; i < count; i++)
		given += run_cpu_seconds(&runs[i]) + runs[i].totals[TOTAL_IDLE];
	return given > SECONDS_MAX ? ceil(given / SECONDS_MAX) : 1;
}

static uint64_t total_ns(const struct host_run runs[], size_t count, unsigned total)
{
	double seconds = 0;

	for (size_t i = 0; i < count; i++)
		seconds += runs[i].totals[total];
	return seconds_to_ns(seconds / scale_for(runs, count));
}

/* A host with no FLOPs lowers the coverage, so that a part is never shown as the whole. */
static struct operations operations_of(const struct host_run *run)
{
	struct operations operations = { .float_seconds = run->totals[ACTIVITY_VECTOR] };

	operations.cpu_seconds = run_cpu_seconds(run);
	if (run_coverage(run) == 0)
		return operations;

	for (enum operation operation = 0; operation < OPERATION_COUNT; operation++)
		operations.counts[operation] = NAN;
	operations.counts[OPERATION_FLOPS] = run->totals[TOTAL_FLOPS];
	operations.margins[OPERATION_FLOPS] = run->totals[TOTAL_FLOPS] * run->status.error;
	operations.peak_seconds = run->has_total[TOTAL_PEAK] ? run->totals[TOTAL_PEAK] : NAN;
	operations.covered_seconds = operations.float_seconds * run_coverage(run);
	operations.estimated_seconds = run->is_estimated ? operations.cpu_seconds : 0;
	return operations;
}

static struct operations sum_operations(const struct host_run runs[], size_t count)
{
	struct operations sum = { 0 };

	for (size_t i = 0; i < count; i++) {
		struct operations term = operations_of(&runs[i]);

		operations_add(&sum, &term, 1);
	}
	return sum.covered_seconds > 0 ? sum : (struct operations){ 0 };
}

/* As on one host: sick if any part was, and healthy if most of its time was judged so. */
static enum verdict verdict_of(const struct host_run runs[], size_t count)
{
	double seconds[VERDICT_COUNT] = { 0 };

	for (const struct host_run *run = runs; run < runs + count; run++) {
		if (run->status.verdict == VERDICT_SICK)
			return VERDICT_SICK;
		seconds[run->status.verdict] += run_cpu_seconds(run);
	}
	return seconds[VERDICT_HEALTHY] > seconds[VERDICT_UNKNOWN] ? VERDICT_HEALTHY
								   : VERDICT_UNKNOWN;
}

static bool says_more(const struct job_finding *a, const struct job_finding *b)
{
	return a->severity != b->severity ? a->severity > b->severity : a->summary && !b->summary;
}

void run_sum_add_finding(struct job_record *sum, const struct job_finding *finding)
{
	size_t at = 0;

	while (at < sum->finding_count && sum->findings[at].kind != finding->kind)
		at++;
	if (at == sum->finding_count && at < JOB_FINDINGS_MAX) {
		sum->finding_count++;
	} else {
		at = MIN(at, JOB_FINDINGS_MAX - 1);
		if (!says_more(finding, &sum->findings[at]))
			return;
	}
	for (; at > 0 && sum->findings[at - 1].severity < finding->severity; at--)
		sum->findings[at] = sum->findings[at - 1];
	sum->findings[at] = *finding;
}

static void take_names_and_finding(struct job_record *sum, const struct run_status *status)
{
	const struct job_finding finding = { .kind = status->kind,
					     .severity = status->severity,
					     .outcome = status->outcome,
					     .uid = UID_UNKNOWN };

	sum->workload = sum->workload ?: status->workload;
	sum->user = sum->user ?: status->user;
	if (status->has_finding)
		run_sum_add_finding(sum, &finding);
}

void run_sum(const struct host_run runs[], size_t count, const struct string_table *strings,
	     struct job_record *ret)
{
	struct job_record sum = {
		.uid = UID_UNKNOWN,
		.core_time_scale = scale_for(runs, count),
		.verdict = verdict_of(runs, count),
		.idle_ns = total_ns(runs, count, TOTAL_IDLE),
		.sick_ns = total_ns(runs, count, TOTAL_SICK),
		.improvable_ns = total_ns(runs, count, TOTAL_IMPROVABLE),
		.lost_ns = total_ns(runs, count, TOTAL_LOST),
		.operations = sum_operations(runs, count),
	};

	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		sum.activity.ns[activity] = total_ns(runs, count, activity);
	sum.cpu_ns = activity_time_total(&sum.activity);
	TEXT_COPY(sum.main_reason, main_reason_of(runs, count, strings));
	for (const struct host_run *run = runs; run < runs + count; run++) {
		/* A host exports idle time only if its CPU time is exact. */
		sum.cpu_is_exact |= run->has_total[TOTAL_IDLE];
		take_names_and_finding(&sum, &run->status);
	}
	*ret = sum;
}
