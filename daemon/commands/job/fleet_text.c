#include "daemon/commands/job/fleet_output.h"
#include "daemon/commands/job/host_differences.h"
#include "daemon/commands/job/job_text.h"

#include <vecmond/text.h>

#include <string.h>

/* Of each list. --json has every host. */
#define HOSTS_SHOWN 10

/* As in the shipped prometheus.yml. */
#define USUAL_SCRAPE_JOB "vecmond"

#define NAMES_SIZE 1024
#define TIME_SIZE 32

struct odd_host {
	string_id instance;
	struct host_difference difference;
};

static const char *word_time(double seconds, char text[static TIME_SIZE])
{
	time_t time = (time_t)seconds;
	struct tm fields;

	if (!localtime_r(&time, &fields) || !strftime(text, TIME_SIZE, "%F %H:%M %Z", &fields))
		return "an unknown time";
	return text;
}

static void print_loss(const struct job_record *record, FILE *stream)
{
	if (record->main_reason[0])
		job_line(stream, "Lost", "%.0f%% of what it was given. The main reason is %s.",
			 100 * (double)record->lost_ns / (double)MAX(job_given_ns(record), 1),
			 record->main_reason);
}

static void print_extent(const struct fleet_job *job, const struct string_table *strings,
			 FILE *stream)
{
	const struct job_record *record = &job->record;
	const char *cluster = string_get(strings, job->cluster.name ?: job->cluster.scrape_job);
	bool is_worth_naming = strcmp(cluster, USUAL_SCRAPE_JOB) != 0;
	char time[TIME_SIZE], end[2 * TIME_SIZE] = "", requeued[64] = "";

	if (record->ended_ns)
		TEXT_FORMAT(end, " %s %s", job->end_is_known ? "to" : "and last heard of at",
			    word_time(ns_to_seconds(record->ended_ns), time));
	if (job->starts > 1)
		TEXT_FORMAT(requeued, " It started %u times, and all are counted.", job->starts);
	job_line(stream, "Hosts", "%zu%s%s, from %s%s.%s", job->host_count,
		 is_worth_naming ? " in the cluster " : "", is_worth_naming ? cluster : "",
		 word_time(ns_to_seconds(record->started_ns), time), end, requeued);
}

static void print_missing(const struct fleet_job *job, const struct string_table *strings,
			  FILE *stream)
{
	struct job_host host = { 0 };
	char time[TIME_SIZE];
	size_t shown = 0;

	while (shown < HOSTS_SHOWN && fleet_job_next_host(job, &host))
		if (host.is_missing)
			job_line(stream, shown++ ? "" : "Missing",
				 "%s fell silent at %s. What the job did there afterwards is not "
				 "counted.",
				 string_get(strings, host.runs->instance),
				 word_time(host.last_heard, time));
	if (job->missing_count > shown)
		job_line(stream, "", "So did %zu more.", job->missing_count - shown);
}

static void print_unreachable(const struct fleet_job *job, const struct string_table *strings,
			      FILE *stream)
{
	size_t named = MIN(job->unreachable_count, UNREACHABLE_HOSTS_NAMED);
	char names[NAMES_SIZE] = "";

	if (named == 0)
		return;
	for (size_t i = 0; i < named; i++)
		TEXT_FORMAT(names, "%s%s%s", names, i ? ", " : "",
			    string_get(strings, job->unreachable[i]));
	if (job->unreachable_count > named)
		TEXT_FORMAT(names, "%s and %zu more", names, job->unreachable_count - named);
	job_line(stream, "Unknown",
		 "Prometheus could not reach %s. If the job ran there, that is not counted.",
		 names);
}

/* Keeps the list ordered, with the host that differs most first. */
static void insert(struct odd_host list[static HOSTS_SHOWN], const struct odd_host *host)
{
	for (size_t i = 0; i < HOSTS_SHOWN; i++) {
		if (host->difference.size > list[i].difference.size) {
			memmove(&list[i + 1], &list[i], (HOSTS_SHOWN - i - 1) * sizeof(*list));
			list[i] = *host;
			return;
		}
	}
}

static int print_differences(const struct fleet_job *job, const struct string_table *strings,
			     FILE *stream)
{
	struct odd_host list[HOSTS_SHOWN] = { 0 };
	struct job_host host = { 0 };
	struct usual_host usual;
	size_t count = 0;

	int r = usual_host_of(job, &usual);
	if (r < 0)
		return r;
	while (fleet_job_next_host(job, &host)) {
		struct odd_host odd = { host.runs->instance, host_difference_of(&host, &usual) };

		count += odd.difference.size > 0;
		insert(list, &odd);
	}
	if (count == 0 && job->host_count > 1)
		job_line(stream, "", "No host differs from the rest.");
	for (size_t i = 0; i < MIN(count, HOSTS_SHOWN); i++)
		job_line(stream, i ? "" : "Differs", "%s: %s",
			 string_get(strings, list[i].instance), list[i].difference.words);
	if (count > HOSTS_SHOWN)
		job_line(stream, "", "So do %zu more.", count - HOSTS_SHOWN);
	return 0;
}

static bool has_advice_on_waiting(const struct opportunities *opportunities)
{
	for (size_t i = 0; i < opportunities->count; i++)
		if (reason_is_waiting(opportunities->items[i].reason))
			return true;
	return false;
}

static void print_source_of_names(const struct fleet_job *job, FILE *stream)
{
	const char *lead = "Names";

	if (job->named_run_count == 0)
		return job_line(
			stream, lead,
			"Only its owner gets functions and lines: here once the job has ended, "
			"and on its hosts from `vecmond job --local`.");
	if (job->named_run_count < job->run_count) {
		job_line(stream, lead,
			 "The functions, lines and advice are from %zu of its %zu %s.",
			 job->named_run_count, job->run_count,
			 job->run_count == job->host_count ? "hosts" : "runs on hosts");
		lead = "";
	}
	if (job->run_count > 1 && has_advice_on_waiting(&job->record.opportunities))
		job_line(stream, lead,
			 "The advice on waiting counts the ranks and threads of one host.");
}

int fleet_job_print(const struct fleet_job *job, const struct string_table *strings, FILE *stream)
{
	job_print(strings, &job->record, stream);
	print_loss(&job->record, stream);
	print_extent(job, strings, stream);

	int r = print_differences(job, strings, stream);
	if (r < 0)
		return r;
	print_missing(job, strings, stream);
	print_unreachable(job, strings, stream);
	print_source_of_names(job, stream);
	return 0;
}
