#include "daemon/commands/job/host_runs.h"

#include <vecmond/text.h>

#include <errno.h>
#include <math.h>
#include <search.h>
#include <string.h>

#define STATUS_METRIC "vecmond_job_status_timestamp_seconds"

/* How far a host's clock may be ahead of Prometheus's without a second try. */
#define CLOCK_SKEW_SECONDS 300

/* The year 2500, in Unix seconds. It keeps every time and span within 64 bits of nanoseconds. */
#define SECONDS_MAX 16.7e9

static const char *const total_metrics[TOTAL_COUNT] = {
	[TOTAL_SICK] = "vecmond_job_sick_seconds_total",
	[TOTAL_IMPROVABLE] = "vecmond_job_improvable_seconds_total",
	[TOTAL_LOST] = "vecmond_job_lost_seconds",
	[TOTAL_FLOPS] = "vecmond_job_flops_total",
	[TOTAL_PEAK] = "vecmond_job_peak_seconds",
};

/* The runs while their series arrive, which is in no particular order. */
struct gathering {
	struct prometheus *prometheus;
	struct string_table *strings;
	void *tree; /* Of struct host_run, for tsearch(). */
	size_t count;
	double now;
};

static void gathering_done(struct gathering *gathering)
{
	tdestroy(gathering->tree, free);
}

static int compare_runs(const void *left, const void *right)
{
	const struct host_run *a = left, *b = right;
	const double keys[][2] = { { a->cluster.scrape_job, b->cluster.scrape_job },
				   { a->cluster.name, b->cluster.name },
				   { a->instance, b->instance },
				   { a->started, b->started } };

	for (size_t i = 0; i < ARRAY_LEN(keys); i++)
		if (keys[i][0] != keys[i][1])
			return keys[i][0] < keys[i][1] ? -1 : 1;
	return 0;
}

/* 0 if the label is absent, or is not a number from 0 to max. */
static double label_number(const struct series *series, const char *name, double max)
{
	double number = strtod(series_label(series, name), NULL);

	return number >= 0 && number <= max ? number : 0;
}

double run_cpu_seconds(const struct host_run *run)
{
	double seconds = 0;

	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		seconds += run->totals[activity];
	return seconds;
}

struct cluster cluster_of(const struct series *series, struct string_table *strings)
{
	return (struct cluster){
		.scrape_job = string_intern(strings, series_label(series, "job")),
		.name = string_intern(strings, series_label(series, "cluster")),
	};
}

static int find_or_add_run(struct gathering *gathering, const struct series *series,
			   struct host_run **ret)
{
	CLEANUP(freep) struct host_run *run = calloc(1, sizeof(*run));
	if (!run)
		return -ENOMEM;
	run->cluster = cluster_of(series, gathering->strings);
	run->instance = string_intern(gathering->strings, series_label(series, "instance"));
	run->started = label_number(series, "started", SECONDS_MAX);

	struct host_run **node = (struct host_run **)tsearch(run, &gathering->tree, compare_runs);
	if (!node)
		return -ENOMEM;
	*ret = *node;
	if (*node != run)
		return 0;
	run = NULL; /* The tree has it now. */
	if (++gathering->count > HOST_RUNS_MAX)
		return problem_set_remedy(&gathering->prometheus->problem, -E2BIG,
					  "try a shorter --since",
					  "the job has more than %d hosts and runs", HOST_RUNS_MAX);
	return 0;
}

static struct run_status read_status(const struct series *series, struct string_table *strings)
{
	int kind = TEXT_LOOKUP(kind_names, series_label(series, "kind"));
	int severity = TEXT_LOOKUP(severity_names, series_label(series, "severity"));
	int outcome = TEXT_LOOKUP(outcome_names, series_label(series, "outcome"));
	int verdict = TEXT_LOOKUP(verdict_names, series_label(series, "verdict"));

	return (struct run_status){
		.time = series->value,
		.ended = label_number(series, "ended", SECONDS_MAX),
		.cores = label_number(series, "cores", UINT16_MAX),
		.physical_cores = label_number(series, "physical_cores", UINT16_MAX),
		.coverage = label_number(series, "coverage", 1),
		.error = label_number(series, "error", UINT16_MAX),
		.verdict = verdict < 0 ? VERDICT_UNKNOWN : (enum verdict)verdict,
		.workload = string_intern(strings, series_label(series, "workload")),
		.user = string_intern(strings, series_label(series, "user")),
		.reason = string_intern(strings, series_label(series, "reason")),
		.has_finding = kind >= 0 && severity >= 0,
		.kind = (enum finding_kind)MAX(kind, 0),
		.severity = (enum severity)MAX(severity, 0),
		.outcome = outcome < 0 ? OUTCOME_NONE : (enum outcome)outcome,
	};
}

/* Returns the index in totals[], or -1 for a series that is none. */
static int total_of(const struct series *series)
{
	const char *metric = series_label(series, "__name__");
	const char *activity = series_label(series, "activity");

	if (strcmp(metric, "vecmond_job_seconds_total") != 0)
		return TEXT_LOOKUP(total_metrics, metric);
	return strcmp(activity, "idle") == 0 ? TOTAL_IDLE : TEXT_LOOKUP(activity_names, activity);
}

/* A run has two series of one total if a label has changed, as when its user's name became known.
 * Both count from the run's start, so the larger is the whole. */
static void take_total(struct host_run *run, unsigned total, const struct series *series)
{
	if (run->has_total[total] && series->value < run->totals[total])
		return;
	run->has_total[total] = true;
	run->totals[total] = series->value;
	if (total == TOTAL_FLOPS)
		run->is_estimated = strcmp(series_label(series, "source"), "counted") != 0;
}

static int take_series(void *context, const struct series *series)
{
	struct gathering *gathering = context;
	bool is_status = strcmp(series_label(series, "__name__"), STATUS_METRIC) == 0;
	int total = total_of(series);
	double max = total == TOTAL_FLOPS ? INFINITY : SECONDS_MAX;
	struct host_run *run;

	if (!is_status && total < 0)
		return 0;
	if (!(series->value >= 0 && series->value < max))
		return problem_set(&gathering->prometheus->problem, -EBADMSG,
				   "%s of %s has the impossible value %g",
				   series_label(series, "__name__"),
				   series_label(series, "instance"), series->value);

	int r = find_or_add_run(gathering, series, &run);
	if (r < 0)
		return r;
	gathering->now = series->time;
	if (!is_status)
		take_total(run, (unsigned)total, series);
	else if (series->value > run->status.time)
		run->status = read_status(series, gathering->strings);
	return 0;
}

static int take_scraped(void *context, const struct series *series)
{
	struct host_run *run;

	int r = find_or_add_run(context, series, &run);
	if (r == 0)
		run->is_scraped = true;
	return r < 0 ? r : take_series(context, series);
}

static void append_run(const void *node, VISIT visit, void *context)
{
	struct host_runs *runs = context;

	if (visit == postorder || visit == leaf)
		runs->items[runs->count++] = **(struct host_run *const *)node;
}

/* What the next query depends on. */
struct overview {
	double earliest_report; /* Of the runs' last ones. */
	bool lacks_totals;
};

static void add_to_overview(const void *node, VISIT visit, void *context)
{
	const struct host_run *run = *(struct host_run *const *)node;
	struct overview *overview = context;

	(void)visit;
	overview->earliest_report = MIN(overview->earliest_report, run->status.time);
	overview->lacks_totals |= !run->has_total[TOTAL_LOST];
}

static struct overview overview_of(const struct gathering *gathering)
{
	struct overview overview = { .earliest_report = gathering->now };

	twalk_r(gathering->tree, add_to_overview, &overview);
	return overview;
}

static int read_totals(struct gathering *gathering, const struct quoted *id, double seconds)
{
	return prometheus_query(gathering->prometheus, take_series, gathering,
				"last_over_time({__name__=~\"vecmond_job_.+\", job_id=%s}[%.0fs])",
				id->text, ceil(seconds));
}

/* Prometheus reads every sample in a range to find the last. For a job of days on many hosts that
 * takes seconds, so one series says when each run was last reported, and the other eleven are read
 * only from then on. */
static int gather(struct gathering *gathering, const struct quoted *id, double since)
{
	int r = prometheus_query(gathering->prometheus, take_series, gathering,
				 "last_over_time(" STATUS_METRIC "{job_id=%s}[%.0fs])", id->text,
				 ceil(since));
	if (r < 0)
		return r;

	double recent =
		gathering->now - overview_of(gathering).earliest_report + CLOCK_SKEW_SECONDS;
	r = read_totals(gathering, id, gathering->count > 0 ? MIN(recent, since) : since);
	if (r == 0 && recent < since && overview_of(gathering).lacks_totals)
		r = read_totals(gathering, id, since);
	if (r < 0)
		return r;

	/* A series leaves an instant query as soon as a scrape of its host fails. */
	return prometheus_query(gathering->prometheus, take_scraped, gathering,
				STATUS_METRIC "{job_id=%s}", id->text);
}

int host_runs_read(struct prometheus *prometheus, const char *id, uint64_t since_ns,
		   struct string_table *strings, struct host_runs *ret)
{
	CLEANUP(gathering_done)
	struct gathering gathering = { .prometheus = prometheus, .strings = strings };
	struct quoted quoted = promql_quote(id);

	int r = gather(&gathering, &quoted, ns_to_seconds(since_ns));
	if (r < 0)
		return r;

	struct host_runs runs = { .items = calloc(gathering.count + 1, sizeof(*runs.items)),
				  .now = gathering.now };
	if (!runs.items)
		return problem_set(&prometheus->problem, -ENOMEM, "out of memory");
	twalk_r(gathering.tree, append_run, &runs);
	*ret = runs;
	return 0;
}

void host_runs_done(struct host_runs *runs)
{
	free(MOVE(runs->items));
}
