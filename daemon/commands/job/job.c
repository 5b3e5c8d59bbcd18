/* vecmond job: asks the daemon for one job's summary. */
#include "daemon/commands/client/target.h"
#include "daemon/commands/job/job_text.h"
#include "daemon/commands/output.h"
#include "daemon/formats/json/json.h"
#include "daemon/os/log.h"

#include <errno.h>
#include <string.h>

#define ID_SIZE_MAX 256

static const char usage[] =
	"Usage: vecmond job [OPTION]... ID [URL]\n"
	"Prints the summary of a Slurm or PBS job, or of a pod (NAMESPACE/NAME), on one host.\n"
	"Exits with 1 if the daemon does not know it.\n"
	"\n" TARGET_URL_USAGE "\n"
	"      --json           print the job's record from /api/v1/jobs\n" TARGET_OPTIONS_USAGE;

static const struct option options[] = {
	{ "json", no_argument, NULL, 'j' },
	TARGET_OPTIONS,
	{ 0 },
};

struct request {
	const char *id;
	bool json;
	struct target target;
};

/* Returns COMMAND_LINE_END if there is something to do. */
static int parse_arguments(int argc, char *argv[], struct request *request)
{
	CLEANUP(command_line_done)
	struct command_line line = { .usage = usage, .options = options };
	int option;

	while ((option = command_line_next(&line, argc, argv)) >= 0)
		request->json |= !target_take_option(&request->target, option);
	if (option != COMMAND_LINE_END)
		return option;

	request->id = argv[optind];
	if (!request->id || argc - optind > 2 || strlen(request->id) >= ID_SIZE_MAX) {
		log_error("job takes one id, and perhaps a URL; see --help");
		return COMMAND_LINE_WRONG;
	}
	if (!target_take_url(&request->target, argv[optind + 1], &line.origin))
		return COMMAND_LINE_WRONG;
	return COMMAND_LINE_END;
}

static int ask(struct api_client *client, const char *id, struct problem *problem, cJSON **ret)
{
	char route[sizeof("jobs?job=") + (size_t)3 * ID_SIZE_MAX];
	char *end = stpcpy(route, "jobs?job=");

	for (; *id; id++)
		end += snprintf(end, sizeof("%00"), "%%%02X", (unsigned char)*id);
	return api_client_get(client, route, problem, ret);
}

static int print_text(const cJSON *object)
{
	CLEANUP(string_table_done) struct string_table strings = { 0 };
	struct job_record job;

	int r = json_read_job(object, &strings, &job);
	if (r >= 0)
		job_print(&strings, &job, stdout);
	return r;
}

int command_job(int argc, char *argv[], const struct platform *platform)
{
	CLEANUP(api_client_freep) struct api_client *client = NULL;
	CLEANUP(cJSON_Deletep) cJSON *reply = NULL;
	struct request request = { 0 };
	struct problem problem;

	(void)platform;
	int r = parse_arguments(argc, argv, &request);
	if (r != COMMAND_LINE_END)
		return command_line_exit_status(r);
	r = target_open(&request.target, &client);
	if (r != EXIT_SUCCESS)
		return r;
	if (ask(client, request.id, &problem, &reply) < 0) {
		log_problem(LOG_ERR, api_client_url(client), &problem);
		return EXIT_FAILURE;
	}

	/* An id can come back, as when a job is requeued. The latest run is first. */
	const cJSON *job = cJSON_GetArrayItem(cJSON_GetObjectItem(reply, "jobs"), 0);
	if (!job) {
		log_error(
			"job %s is not known here: it was never sampled on this host, or has ended "
			"too long ago",
			request.id);
		return EXIT_FAILURE;
	}
	return output_finish(request.json ? json_print(cJSON_Duplicate(job, true), stdout)
					  : print_text(job));
}
