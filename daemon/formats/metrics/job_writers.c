/* The series of each job. Every value is the total of one run on this host since its start. */
#include "daemon/formats/metrics/metric_writers.h"

#include <vecmond/text.h>

#include <math.h>

/* The next job that has series. NULL gives the first. */
static const struct job_record *next_job(const struct scrape *scrape, const struct job_record *job)
{
	const struct snapshot *snapshot = scrape->snapshot;

	for (size_t i = job ? (size_t)(job - snapshot->jobs) + 1 : 0; i < snapshot->job_count; i++)
		if (snapshot->jobs[i].has_series)
			return &snapshot->jobs[i];
	return NULL;
}

/* The start tells the runs of a job that was requeued apart. */
static void label_job(const struct scrape *scrape, const struct job_record *job)
{
	const struct string_table *strings = &scrape->snapshot->strings;

	exposition_label(scrape->out, "job_id", string_get(strings, job->job));
	exposition_label(scrape->out, "workload", string_get(strings, job->workload));
	if (scrape->snapshot->status.process_labels)
		exposition_label(scrape->out, "user", string_get(strings, job->user));
	exposition_label_number(scrape->out, "started", job->started_ns / NS_PER_S);
}

static void write_activity(const struct scrape *scrape, const struct job_record *job,
			   const char *activity, uint64_t ns)
{
	label_job(scrape, job);
	exposition_label(scrape->out, "activity", activity);
	exposition_value(scrape->out, ns_to_seconds(ns));
}

void write_job_seconds(const struct scrape *scrape)
{
	for (const struct job_record *job = NULL; (job = next_job(scrape, job));) {
		for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
			write_activity(scrape, job, activity_names[activity],
				       job->activity.ns[activity]);
		if (job_knows_idle_time(job))
			write_activity(scrape, job, "idle", job->idle_ns);
	}
}

static double flops_of(const struct job_record *job)
{
	return operations_source(&job->operations)
		       ? operations_count(&job->operations, OPERATION_FLOPS)
		       : NAN;
}

void write_job_flops(const struct scrape *scrape)
{
	for (const struct job_record *job = NULL; (job = next_job(scrape, job));) {
		if (isnan(flops_of(job)))
			continue;
		label_job(scrape, job);
		exposition_label(scrape->out, "source", operations_source(&job->operations));
		exposition_value(scrape->out, round(flops_of(job)));
	}
}

void write_job_field(const struct scrape *scrape)
{
	for (const struct job_record *job = NULL; (job = next_job(scrape, job));) {
		const void *ns = (const char *)job + scrape->metric->field;

		label_job(scrape, job);
		exposition_value(scrape->out, ns_to_seconds(*(const uint64_t *)ns));
	}
}

void write_job_peak(const struct scrape *scrape)
{
	for (const struct job_record *job = NULL; (job = next_job(scrape, job));) {
		if (isnan(operations_peak_share(&job->operations)))
			continue;
		label_job(scrape, job);
		exposition_value(scrape->out, job->operations.peak_seconds);
	}
}

/* Prometheus takes an empty label for an absent one. */
static void label_number(const struct scrape *scrape, const char *name, double value, bool is_known)
{
	char text[DECIMAL_SIZE] = "";

	if (is_known)
		TEXT_FORMAT(text, "%.12g", value);
	exposition_label(scrape->out, name, text);
}

static void label_worst_finding(const struct scrape *scrape, const struct job_record *job)
{
	const struct job_finding *worst = job->finding_count > 0 ? job->findings : NULL;

	exposition_label(scrape->out, "kind", worst ? kind_names[worst->kind] : "");
	exposition_label(scrape->out, "severity", worst ? severity_names[worst->severity] : "");
	exposition_label(scrape->out, "outcome",
			 worst && worst->outcome ? outcome_names[worst->outcome] : "");
}

/* Each change of a label makes a new series, so these are in tenths, rounded to the worse side. */
static void label_estimate(const struct scrape *scrape, const struct job_record *job)
{
	double coverage = operations_coverage(&job->operations, OPERATION_FLOPS);
	double error = operations_error(&job->operations, OPERATION_FLOPS);

	label_number(scrape, "coverage", floor(10 * coverage) / 10, !isnan(flops_of(job)));
	label_number(scrape, "error", ceil(10 * error) / 10, isfinite(error));
}

void write_job_status(const struct scrape *scrape)
{
	for (const struct job_record *job = NULL; (job = next_job(scrape, job));) {
		label_job(scrape, job);
		label_number(scrape, "ended", floor(ns_to_seconds(job->ended_ns)), job->ended_ns);
		label_number(scrape, "cores", job->cores, job->cores > 0);
		label_number(scrape, "physical_cores", job->physical_cores,
			     job->physical_cores > 0);
		exposition_label(scrape->out, "verdict", verdict_names[job->verdict]);
		exposition_label(scrape->out, "reason", job->main_reason);
		exposition_label(scrape->out, "only_waits", job->only_waits ? "yes" : "");
		label_worst_finding(scrape, job);
		label_estimate(scrape, job);
		exposition_value(scrape->out, ns_to_seconds(scrape->snapshot->status.time_ns));
	}
}
