#include "daemon/commands/job/job_request.h"

#include "daemon/commands/client/prometheus.h"
#include "daemon/os/log.h"

#include <string.h>

#define TIMEOUT_DEFAULT_NS (30 * NS_PER_S)
#define TIMEOUT_MAX_NS (3600 * NS_PER_S)

/* The options that say whom to ask. */
struct source_options {
	char *prometheus;
	bool local;
};

static bool take_time(const char *option, uint64_t *ret_ns)
{
	if (duration_parse(optarg, ret_ns) == 0)
		return true;
	log_error("%s takes a time such as 90s, 12h or 7d", option);
	return false;
}

static bool take_limit(size_t *ret)
{
	char *end;
	unsigned long limit = strtoul(optarg, &end, 10);

	if (*end || limit < 1 || limit > JOB_LIST_MAX) {
		log_error("--limit takes a number from 1 to %d", JOB_LIST_MAX);
		return false;
	}
	*ret = limit;
	return true;
}

static bool take_name(const char *what, const char *text, const char **ret)
{
	if (!text || !text[0] || strlen(text) >= LABEL_SIZE_MAX) {
		log_error("expected %s of 1 to %d bytes; see --help", what, LABEL_SIZE_MAX - 1);
		return false;
	}
	*ret = text;
	return true;
}

static bool take_option(int option, struct job_request *request, struct source_options *source)
{
	switch (option) {
	case 'j':
		request->json = true;
		return true;
	case 'k':
		request->keep = source->local = true;
		return true;
	case 'l':
		source->local = true;
		return true;
	case 'p':
		source->prometheus = optarg;
		return true;
	case 'n':
		return take_limit(&request->limit);
	case 's':
		return take_time("--since", &request->since_ns);
	case 't':
		return take_time("--timeout", &request->timeout_ns);
	case 'u':
		return take_name("a user's name", optarg, &request->user);
	default:
		return target_take_option(&request->target, option);
	}
}

/* operands is empty, or holds a daemon's URL. */
static bool take_source(char *operands[], const struct source_options *source,
			const struct settings_origin *origin, struct target *target)
{
	bool asks_daemon = operands[0] || source->local;

	if (operands[0] && operands[1]) {
		log_error("too many arguments; see --help");
		return false;
	}
	if (asks_daemon && source->prometheus) {
		log_error("--prometheus does not go with --local, --keep or a daemon's URL");
		return false;
	}
	return asks_daemon ? target_take_url(target, operands[0], origin)
			   : target_take_prometheus(target, source->prometheus, origin);
}

int job_request_parse(const struct job_syntax *syntax, int argc, char *argv[],
		      struct job_request *request)
{
	CLEANUP(command_line_done)
	struct command_line line = { .usage = syntax->usage, .options = syntax->options };
	struct source_options source = { 0 };
	int option;

	request->timeout_ns = TIMEOUT_DEFAULT_NS;
	while ((option = command_line_next(&line, argc, argv)) >= 0)
		if (!take_option(option, request, &source))
			return COMMAND_LINE_WRONG;
	if (option != COMMAND_LINE_END)
		return option;

	request->timeout_ns = MIN(request->timeout_ns, TIMEOUT_MAX_NS);
	if (syntax->takes_id && !take_name("a job's id", argv[optind++], &request->id))
		return COMMAND_LINE_WRONG;
	if (!take_source(argv + optind, &source, &line.origin, &request->target))
		return COMMAND_LINE_WRONG;
	request->daemon_is_fallback =
		!request->target.is_prometheus && !source.local && !argv[optind];
	return COMMAND_LINE_END;
}

int job_request_refuse(const struct job_request *request, const struct api_client *client,
		       const struct problem *problem)
{
	log_problem(LOG_ERR, api_client_url(client), problem);
	if (request->daemon_is_fallback)
		log_error("on a host with no daemon, set [fleet] prometheus or give --prometheus "
			  "URL");
	return EXIT_FAILURE;
}
