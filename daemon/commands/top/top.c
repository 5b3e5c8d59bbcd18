/* vecmond top: a live view of a running daemon, or one plain table where there is no terminal. */
#include "daemon/commands/client/target.h"
#include "daemon/commands/top/screen.h"
#include "daemon/os/log.h"

#include <vecmond/text.h>

#include <errno.h>
#include <string.h>

#define UNLIMITED_COLUMNS 1000

static const char usage[] =
	"Usage: vecmond top [OPTION]... [URL]\n"
	"Shows a running daemon live. Prints one table if the output is not a terminal.\n"
	"\n" TARGET_URL_USAGE "\n"
	"  -d, --delay SECONDS  time between updates, from 0.1 to 3600 (default "
	"2)\n" TARGET_OPTIONS_USAGE "\n"
	"Keys: q quit, s sort, r reverse, / filter, Tab findings or processes, Enter open,\n"
	"i sources. NO_COLOR turns colours off.\n";

static const struct option options[] = {
	{ "delay", required_argument, NULL, 'd' },
	TARGET_OPTIONS,
	{ 0 },
};

struct request {
	struct target target;
	uint64_t delay_ns;
};

static bool parse_delay(const char *text, uint64_t *ret_ns)
{
	char *end;
	double seconds = strtod(text, &end);

	if ((*end && strcmp(end, "s") != 0) || !(seconds >= 0.1 && seconds <= 3600)) {
		log_error("--delay takes seconds from 0.1 to 3600, not \"%s\"", text);
		return false;
	}
	*ret_ns = (uint64_t)(seconds * 1e9);
	return true;
}

/* Returns COMMAND_LINE_END if there is something to do. */
static int parse_arguments(int argc, char *argv[], struct request *request)
{
	CLEANUP(command_line_done)
	struct command_line line = { .usage = usage, .letters = "d:", .options = options };
	int option;

	while ((option = command_line_next(&line, argc, argv)) >= 0)
		if (!target_take_option(&request->target, option) &&
		    !parse_delay(optarg, &request->delay_ns))
			return COMMAND_LINE_WRONG;
	if (option != COMMAND_LINE_END)
		return option;

	if (argc - optind > 1) {
		log_error("top takes one URL; see --help");
		return COMMAND_LINE_WRONG;
	}
	if (!target_take_url(&request->target, argv[optind], &line.origin))
		return COMMAND_LINE_WRONG;
	return COMMAND_LINE_END;
}

/* Workloads come as totals, so their rates need a second snapshot. */
static int read_again(struct api_client *client, struct top_model **model, struct problem *problem)
{
	CLEANUP(top_model_freep) struct top_model *first = MOVE(*model);

	sleep((unsigned)MIN(first->status.interval_ns / NS_PER_S, 60) + 1);
	return top_model_read(client, first, 0, problem, model);
}

/* A table without SICK must not pass for a healthy host if it is not the whole truth. */
static void warn_of_gaps(const struct top_model *model)
{
	const struct source_status *registers = &model->status.sources[SOURCE_REGISTERS];

	if (top_model_is_stale(model))
		log_warning("the daemon has measured nothing for %.0f s",
			    ns_to_seconds(model->age_ns));
	if (!registers->up)
		log_problem(LOG_WARNING, "not checking for faults", &registers->problem);
	if (model->dropped > 0)
		log_warning("faults were found but not listed: raise limits.findings");
	if (model->hidden.reason[0])
		log_problem(LOG_WARNING, "showing workloads only", &model->hidden);
	else if (!model->sees_all)
		log_warning("showing only your own processes");
}

static int print_table(struct api_client *client, struct top_model **model, struct problem *problem)
{
	char line[TOP_LINE_SIZE];

	warn_of_gaps(*model);
	if ((*model)->hidden.reason[0]) {
		int r = read_again(client, model, problem);
		if (r < 0)
			return r;
	}

	struct top_layout layout = top_layout_table(*model, UNLIMITED_COLUMNS);

	top_sort_rows(*model, (struct top_order){ .sort = SORT_VECTOR });
	top_format_header(line, layout);
	puts(line);
	for (size_t i = 0; i < (*model)->row_count; i++) {
		top_format_row(line, layout, *model, &(*model)->rows[i]);
		puts(line);
	}
	return fflush(stdout) == 0 ? 0 : problem_set(problem, -EIO, "cannot print the table: %m");
}

static int show(struct api_client *client, uint64_t delay_ns, struct problem *problem)
{
	CLEANUP(top_model_freep) struct top_model *model = NULL;

	int r = top_model_read(client, NULL, 0, problem, &model);
	if (r < 0)
		return r;
	if (isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) &&
	    top_screen_run(client, &model, delay_ns) == 0)
		return 0;
	return print_table(client, &model, problem);
}

int command_top(int argc, char *argv[], const struct platform *platform)
{
	CLEANUP(api_client_freep) struct api_client *client = NULL;
	struct request request = { .delay_ns = 2 * NS_PER_S };
	struct problem problem;

	(void)platform;
	int r = parse_arguments(argc, argv, &request);
	if (r != COMMAND_LINE_END)
		return command_line_exit_status(r);

	r = target_open(&request.target, &client);
	if (r != EXIT_SUCCESS)
		return r;
	if (show(client, request.delay_ns, &problem) < 0) {
		log_problem(LOG_ERR, api_client_url(client), &problem);
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
