/* vecmond jobs: the jobs of a period that lost most of what they were given. */
#include "daemon/commands/job/job_list.h"
#include "daemon/commands/output.h"
#include "daemon/formats/json/json.h"

#include <vecmond/text.h>

#include <errno.h>
#include <string.h>

#define PERIOD_DEFAULT_NS (86400 * NS_PER_S)
#define LIMIT_DEFAULT 20
#define CELL_SIZE 256

static const char usage[] =
	"Usage: vecmond jobs [OPTION]... [URL]\n"
	"Lists the jobs that lost most core-hours, each with its main reason. Lost is time that\n"
	"was idle, waiting or spent with a fault, and what faster code would have saved.\n"
	"\n" JOB_SOURCE_USAGE "\n"
	"      --since TIME     the jobs that ran in this period, up to now (1d)\n"
	"      --user NAME      only this user's\n"
	"      --limit N        how many to list (20)\n" JOB_OPTIONS_USAGE;

static const struct option options[] = {
	{ "user", required_argument, NULL, 'u' },
	{ "limit", required_argument, NULL, 'n' },
	JOB_OPTIONS,
	{ 0 },
};

enum column {
	COLUMN_JOB,
	COLUMN_CLUSTER,
	COLUMN_USER,
	COLUMN_STATE,
	COLUMN_HOSTS, /* From here to the share, the columns hold numbers. */
	COLUMN_GIVEN,
	COLUMN_LOST,
	COLUMN_SHARE,
	COLUMN_REASON,
	COLUMN_COUNT
};

struct row {
	char cells[COLUMN_COUNT][CELL_SIZE];
};

static const struct row heading = { { "JOB", "CLUSTER", "USER", "STATE", "HOSTS", "CORE-HOURS",
				      "LOST", "SHARE", "MAIN REASON" } };

static void word_hours(double seconds, char text[static CELL_SIZE])
{
	double hours = seconds / 3600;

	text_format(text, CELL_SIZE, "%.*f", hours < 1 ? 2 : hours < 100 ? 1 : 0, hours);
}

static struct row row_of(const struct job_list *list, const struct listed_job *job)
{
	const struct job_record *record = &job->record;
	const struct string_table *strings = &list->strings;
	uint64_t given_ns = job_given_ns(record);
	struct row row;

	TEXT_COPY(row.cells[COLUMN_JOB], string_get(strings, record->job));
	TEXT_COPY(row.cells[COLUMN_CLUSTER], string_get(strings, job->cluster));
	TEXT_COPY(row.cells[COLUMN_USER], record->user ? string_get(strings, record->user) : "-");
	TEXT_COPY(row.cells[COLUMN_STATE], job->missing_count ? "partial"
					   : record->ended_ns ? "ended"
							      : "running");
	TEXT_FORMAT(row.cells[COLUMN_HOSTS], "%zu", job->host_count);
	word_hours(job_core_seconds(record, given_ns), row.cells[COLUMN_GIVEN]);
	word_hours(job_core_seconds(record, record->lost_ns), row.cells[COLUMN_LOST]);
	TEXT_FORMAT(row.cells[COLUMN_SHARE], "%.0f%%",
		    100 * (double)record->lost_ns / (double)MAX(given_ns, 1));
	TEXT_COPY(row.cells[COLUMN_REASON], record->main_reason[0] ? record->main_reason : "-");
	return row;
}

/* A column that says nothing gets the width 0. */
static void measure(const struct job_list *list, int widths[static COLUMN_COUNT])
{
	bool has_several_clusters = false;

	for (enum column column = 0; column < COLUMN_COUNT; column++)
		widths[column] = (int)strlen(heading.cells[column]);
	for (const struct listed_job *job = list->items; job < list->items + list->count; job++) {
		struct row row = row_of(list, job);

		for (enum column column = 0; column < COLUMN_COUNT; column++)
			widths[column] = MAX(widths[column], (int)strlen(row.cells[column]));
		has_several_clusters |= job->cluster != list->items[0].cluster;
	}
	if (!has_several_clusters)
		widths[COLUMN_CLUSTER] = 0;
	if (list->items[0].host_count == 0)
		widths[COLUMN_HOSTS] = 0;
}

static void print_row(const struct row *row, const int widths[static COLUMN_COUNT])
{
	for (enum column column = 0; column < COLUMN_REASON; column++)
		if (widths[column] > 0)
			printf(column < COLUMN_HOSTS ? "%-*s  " : "%*s  ", widths[column],
			       row->cells[column]);
	puts(row->cells[COLUMN_REASON]);
}

static void print_table(const struct job_list *list)
{
	int widths[COLUMN_COUNT];

	measure(list, widths);
	print_row(&heading, widths);
	for (size_t i = 0; i < list->count; i++) {
		struct row row = row_of(list, &list->items[i]);

		print_row(&row, widths);
	}
}

static void print_notes(const struct job_list *list, const struct job_request *request)
{
	bool has_partial = false;

	for (size_t i = 0; i < list->count; i++)
		has_partial |= list->items[i].missing_count > 0;
	if (list->has_more)
		puts("More jobs ran, and lost no more than these. --limit lists them.");
	if (has_partial)
		puts("partial: a host fell silent while it ran the job. `vecmond job ID` names "
		     "it.");
	if (list->lacks_users)
		puts("Jobs whose user is not known here are left out.");
	if (list->unreachable_count > 0)
		printf("Prometheus cannot reach %zu of its hosts, so what runs there is missing.\n",
		       list->unreachable_count);
	if (!request->target.is_prometheus)
		puts("This is one host, which keeps a job for a day. --prometheus answers for "
		     "all.");
}

static int print_text(const struct job_list *list, const struct job_request *request)
{
	if (list->count > 0)
		print_table(list);
	else
		puts("No such job is known in that period.");
	print_notes(list, request);
	return 0;
}

static int print_json(struct job_list *list)
{
	CLEANUP(cJSON_Deletep) cJSON *root = cJSON_CreateObject();
	cJSON *jobs = cJSON_AddArrayToObject(root, "jobs");

	if (!jobs || !cJSON_AddBoolToObject(root, "more", list->has_more) ||
	    !cJSON_AddBoolToObject(root, "users_unknown", list->lacks_users) ||
	    !cJSON_AddNumberToObject(root, "unreachable_host_count",
				     (double)list->unreachable_count))
		return -ENOMEM;
	for (size_t i = 0; i < list->count; i++)
		cJSON_AddItemToArray(jobs, MOVE(list->items[i].json));
	return json_print(MOVE(root), stdout);
}

int command_jobs(int argc, char *argv[], const struct platform *platform)
{
	static const struct job_syntax syntax = { usage, options, .takes_id = false };
	struct job_request request = { .since_ns = PERIOD_DEFAULT_NS, .limit = LIMIT_DEFAULT };
	CLEANUP(api_client_freep) struct api_client *client = NULL;
	CLEANUP(job_list_done) struct job_list list = { 0 };
	struct problem problem;

	(void)platform;
	int r = job_request_parse(&syntax, argc, argv, &request);
	if (r != COMMAND_LINE_END)
		return command_line_exit_status(r);
	r = target_open(&request.target, &client);
	if (r != EXIT_SUCCESS)
		return r;
	if (job_list_read(client, &request, &problem, &list) < 0)
		return job_request_refuse(&request, client, &problem);
	return output_finish(request.json ? print_json(&list) : print_text(&list, &request));
}
