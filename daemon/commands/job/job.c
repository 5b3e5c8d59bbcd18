/* vecmond job: one job's account, from Prometheus for all of its hosts, or from one daemon. */
#include "daemon/commands/job/fleet_output.h"
#include "daemon/commands/job/job_request.h"
#include "daemon/commands/job/job_text.h"
#include "daemon/commands/job/kept_records.h"
#include "daemon/commands/job/owner_names.h"
#include "daemon/commands/output.h"
#include "daemon/formats/json/json.h"
#include "daemon/os/log.h"

#include <vecmond/array.h>

#include <errno.h>
#include <string.h>

static const char usage[] =
	"Usage: vecmond job [OPTION]... ID [URL]\n"
	"Prints where the time of a Slurm or PBS job, or of a pod (NAMESPACE/NAME), went.\n"
	"Exits with 1 if the job is not known.\n"
	"\n" JOB_SOURCE_USAGE "\n"
	"      --since TIME     how far back to look in Prometheus (90d)\n"
	"      --keep           for an epilog: print nothing, and leave this host's record in "
	"your\n"
	"                       home, so that you get its functions and lines on a login "
	"node\n" JOB_OPTIONS_USAGE;

static const struct option options[] = {
	{ "keep", no_argument, NULL, 'k' },
	JOB_OPTIONS,
	{ 0 },
};

static int ask_daemon(struct api_client *client, const char *id, struct problem *problem,
		      cJSON **ret)
{
	CLEANUP(freep) char *encoded = url_encode(id);
	char route[sizeof("jobs?job=") + (size_t)3 * LABEL_SIZE_MAX];

	if (!encoded)
		return problem_set(problem, -ENOMEM, "out of memory");
	snprintf(route, sizeof(route), "jobs?job=%s", encoded);
	return api_client_get(client, route, problem, ret);
}

static int keep(const char *id, const cJSON *object, const struct job_record *job)
{
	struct problem problem;

	if (job->uid != geteuid()) {
		log_error("only a job's owner can keep its record, and only through loopback");
		return EXIT_FAILURE;
	}
	if (kept_records_add(id, object, job->verdict == VERDICT_SICK, &problem) == 0)
		return EXIT_SUCCESS;
	log_problem(LOG_ERR, NULL, &problem);
	return EXIT_FAILURE;
}

static int use_record(const struct job_request *request, const cJSON *object)
{
	CLEANUP(string_table_done) struct string_table strings = { 0 };
	struct job_record job;

	if (request->json && !request->keep)
		return output_finish(json_print(cJSON_Duplicate(object, true), stdout));

	int r = json_read_job(object, &strings, &job);
	if (r < 0)
		return output_finish(r);
	if (request->keep)
		return keep(request->id, object, &job);
	job_print(&strings, &job, stdout);
	if (job.uid == UID_UNKNOWN)
		puts("Names    Only its owner and administrators get names, and only at "
		     "localhost.");
	return output_finish(0);
}

static int answer_from_daemon(struct api_client *client, const struct job_request *request)
{
	CLEANUP(cJSON_Deletep) cJSON *reply = NULL;
	struct problem problem;

	if (ask_daemon(client, request->id, &problem, &reply) < 0)
		return job_request_refuse(request, client, &problem);

	/* An id can come back, as when a job is requeued. The latest run is first. */
	const cJSON *job = cJSON_GetArrayItem(cJSON_GetObjectItem(reply, "jobs"), 0);
	if (job)
		return use_record(request, job);
	log_error("job %s is not known here: it never ran on this host, or has ended too long ago",
		  request->id);
	return EXIT_FAILURE;
}

/* There is one for each cluster that has the id. */
struct fleet_jobs {
	struct fleet_job *items;
	size_t count;
	struct host_runs runs;
	struct string_table strings;
};

static void fleet_jobs_done(struct fleet_jobs *jobs)
{
	free(jobs->items);
	host_runs_done(&jobs->runs);
	string_table_done(&jobs->strings);
}

static int read_fleet_jobs(struct prometheus *prometheus, const struct job_request *request,
			   struct fleet_jobs *jobs)
{
	struct string_table *strings = &jobs->strings;

	int r = host_runs_read(prometheus, request->id, request->since_ns, strings, &jobs->runs);
	for (size_t next = 0; r == 0 && next < jobs->runs.count;) {
		struct fleet_job *job = ARRAY_APPEND(jobs->items, jobs->count);

		if (!job || fleet_job_take(&jobs->runs, &next, strings,
					   string_intern(strings, request->id), job) < 0)
			return problem_set(&prometheus->problem, -ENOMEM, "out of memory");
		if (!caller_is(string_get(strings, job->record.user)) && !caller_is_administrator())
			job->record.user = 0;
		owner_names_add(job, strings);
		r = fleet_job_find_unreachable(job, prometheus, strings);
	}
	return r;
}

static int print_fleet_json(const struct fleet_jobs *jobs)
{
	CLEANUP(cJSON_Deletep) cJSON *root = cJSON_CreateObject();
	cJSON *list = cJSON_AddArrayToObject(root, "jobs");

	for (size_t i = 0; list && i < jobs->count; i++)
		if (!cJSON_AddItemToArray(
			    list, fleet_job_json(&jobs->items[i], &jobs->strings, WITH_HOSTS)))
			return -ENOMEM;
	return list ? json_print(MOVE(root), stdout) : -ENOMEM;
}

static int print_fleet_text(const struct fleet_jobs *jobs)
{
	int r = 0;

	for (size_t i = 0; i < jobs->count && r == 0; i++) {
		if (i > 0)
			putchar('\n');
		r = fleet_job_print(&jobs->items[i], &jobs->strings, stdout);
	}
	return r;
}

static int answer_from_prometheus(struct api_client *client, const struct job_request *request)
{
	struct prometheus prometheus = { .client = client, .timeout_ns = request->timeout_ns };
	CLEANUP(fleet_jobs_done) struct fleet_jobs jobs = { 0 };

	if (read_fleet_jobs(&prometheus, request, &jobs) < 0)
		return job_request_refuse(request, client, &prometheus.problem);
	if (jobs.count > 0)
		return output_finish(request->json ? print_fleet_json(&jobs)
						   : print_fleet_text(&jobs));
	log_error(
		"job %s is not known to %s: it has run for less than a minute, ended too long ago, "
		"or its hosts were not scraped. On one of those, try --local",
		request->id, api_client_url(client));
	return EXIT_FAILURE;
}

int command_job(int argc, char *argv[], const struct platform *platform)
{
	static const struct job_syntax syntax = { usage, options, .takes_id = true };
	CLEANUP(api_client_freep) struct api_client *client = NULL;
	struct job_request request = { .since_ns = JOB_SEARCH_NS };

	(void)platform;
	int r = job_request_parse(&syntax, argc, argv, &request);
	if (r != COMMAND_LINE_END)
		return command_line_exit_status(r);
	r = target_open(&request.target, &client);
	if (r != EXIT_SUCCESS)
		return r;
	return request.target.is_prometheus ? answer_from_prometheus(client, &request)
					    : answer_from_daemon(client, &request);
}
