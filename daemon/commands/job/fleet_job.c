#include "daemon/commands/job/fleet_job.h"

#include "daemon/commands/job/run_sum.h"

#include <errno.h>
#include <math.h>
#include <string.h>

/* A host that was down for this long up to a job's end may have run it unseen. */
#define UNREACHABLE_SECONDS 120

/* Less vector time than this gives no speed worth comparing. */
#define SPEED_SECONDS_MIN 10

static bool is_running(const struct host_run *run)
{
	return run->is_scraped && run->status.ended == 0;
}

static bool is_silent(const struct host_run *run)
{
	return !run->is_scraped && run->status.ended == 0;
}

static struct host_profile profile_of(const struct host_run runs[], size_t count)
{
	struct host_profile profile = { 0 };
	double given = 0, flops = 0, covered_seconds = 0;

	for (const struct host_run *run = runs; run < runs + count; run++) {
		for (unsigned part = 0; part < ACCOUNT_PARTS; part++) {
			profile.shares[part] += run->totals[part];
			given += run->totals[part];
		}
		flops += run->totals[TOTAL_FLOPS];
		covered_seconds += run->totals[ACTIVITY_VECTOR] * run_coverage(run);
	}
	for (unsigned part = 0; part < ACCOUNT_PARTS; part++)
		profile.shares[part] = given > 0 ? profile.shares[part] / given : NAN;
	profile.speed = covered_seconds >= SPEED_SECONDS_MIN ? flops / covered_seconds : NAN;
	return profile;
}

static void take_times_of_host(struct job_host *host)
{
	const struct host_run *last = &host->runs[host->run_count - 1];
	struct job_record *record = &host->record;

	record->started_ns = seconds_to_ns(host->runs->started);
	record->ended_ns = seconds_to_ns(last->status.ended);
	record->cores = last->status.cores;
	for (const struct host_run *run = host->runs; run <= last; run++)
		record->elapsed_ns += seconds_to_ns(run_end(run) - run->started);
}

bool fleet_job_next_host(const struct fleet_job *job, struct job_host *host)
{
	const struct host_run *first = host->runs ? host->runs + host->run_count : job->runs;
	const struct host_run *end = job->runs + job->run_count;

	if (first == end)
		return false;
	*host = (struct job_host){ .runs = first };
	for (const struct host_run *run = first; run < end && run->instance == first->instance;
	     run++) {
		host->run_count++;
		if (is_silent(run)) {
			host->is_missing = true;
			host->last_heard = run->status.time;
		}
	}
	run_sum(first, host->run_count, job->strings, &host->record);
	take_times_of_host(host);
	host->profile = profile_of(first, host->run_count);
	return true;
}

/* When a run began and was last known to go on. */
struct span {
	double start, end;
	const struct host_run *run;
};

static int by_start(const void *left, const void *right)
{
	double a = ((const struct span *)left)->start, b = ((const struct span *)right)->start;

	return (a > b) - (a < b);
}

/* Runs that overlap in time belong to one start of the job. The latest start gives its cores and
 * its state, and the time in the queue between starts is not counted as elapsed. */
static void take_times(struct fleet_job *job, const struct span spans[])
{
	double end = -1, elapsed = 0;
	bool runs_now = false;

	for (const struct span *span = spans; span < spans + job->run_count; span++) {
		if (span->start > end) {
			job->starts++;
			job->end_is_known = false;
			end = span->start;
			job->record.cores = job->record.physical_cores = 0;
		}
		elapsed += MAX(span->end, end) - end;
		end = MAX(span->end, end);
		job->record.cores += span->run->status.cores;
		job->record.physical_cores +=
			span->run->status.physical_cores ?: span->run->status.cores;
		runs_now |= is_running(span->run);
		job->end_is_known |= span->run->status.ended > 0;
	}
	job->end_is_known &= !runs_now;
	job->record.started_ns = seconds_to_ns(spans[0].start);
	job->record.ended_ns = runs_now ? 0 : seconds_to_ns(end);
	job->record.elapsed_ns = seconds_to_ns(elapsed);
}

static int find_times(struct fleet_job *job)
{
	CLEANUP(freep) struct span *spans = calloc(job->run_count, sizeof(*spans));
	if (!spans)
		return -ENOMEM;

	for (size_t i = 0; i < job->run_count; i++) {
		const struct host_run *run = &job->runs[i];

		spans[i] = (struct span){ run->started, run_end(run), run };
	}
	qsort(spans, job->run_count, sizeof(*spans), by_start);
	take_times(job, spans);
	return 0;
}

int fleet_job_take(const struct host_runs *runs, size_t *next, const struct string_table *strings,
		   string_id id, struct fleet_job *ret)
{
	const struct host_run *first = &runs->items[*next];
	struct fleet_job job = {
		.cluster = first->cluster, .strings = strings, .runs = first, .now = runs->now
	};
	struct job_host host = { 0 };

	while (*next < runs->count && same_cluster(runs->items[*next].cluster, job.cluster)) {
		job.run_count++;
		++*next;
	}
	run_sum(job.runs, job.run_count, strings, &job.record);
	job.record.job = id;
	while (fleet_job_next_host(&job, &host)) {
		job.host_count++;
		job.missing_count += host.is_missing;
	}

	int r = find_times(&job);
	if (r == 0)
		*ret = job;
	return r;
}

struct search {
	struct fleet_job *job;
	struct string_table *strings;
};

static int take_unreachable(void *context, const struct series *series)
{
	const struct search *search = context;
	struct fleet_job *job = search->job;
	const char *instance = series_label(series, "instance");

	for (size_t i = 0; i < job->run_count; i++)
		if (strcmp(instance, string_get(search->strings, job->runs[i].instance)) == 0)
			return 0;
	if (job->unreachable_count < UNREACHABLE_HOSTS_NAMED)
		job->unreachable[job->unreachable_count] = string_intern(search->strings, instance);
	job->unreachable_count++;
	return 0;
}

int fleet_job_find_unreachable(struct fleet_job *job, struct prometheus *prometheus,
			       struct string_table *strings)
{
	struct quoted scrape_job = promql_quote(string_get(strings, job->cluster.scrape_job));
	struct quoted name = promql_quote(string_get(strings, job->cluster.name));
	double end = job->record.ended_ns ? ns_to_seconds(job->record.ended_ns) : job->now;
	double seconds = MIN(UNREACHABLE_SECONDS, ns_to_seconds(job->record.elapsed_ns) + 1);
	struct search search = { job, strings };

	/* A pod, whose id is NAMESPACE/NAME, has one host. */
	if (strchr(string_get(strings, job->record.job), '/'))
		return 0;
	return prometheus_query(prometheus, take_unreachable, &search,
				"min_over_time(up{job=%s, cluster=%s}[%.0fs] @ %.0f) == 0",
				scrape_job.text, name.text, seconds, end);
}
