#include "daemon/commands/stat/request.h"

#include "daemon/os/log.h"

#include <vecmond/text.h>

#include <limits.h>

#define QUOTED(text) #text
#define TEXT_OF(macro) QUOTED(macro)

static const char usage[] =
	"Usage: vecmond stat [OPTION]... -- COMMAND [ARG]...\n"
	"       vecmond stat [OPTION]... -p PID\n"
	"\n"
	"Reports how much arithmetic one command or process does, where its time goes, and its\n"
	"faults. Covers its threads and children. Needs no privileges for your own programs.\n"
	"\n"
	"  -e, --event EVENT,...     count these (see vecmond list), such as add or cycles:p\n"
	"  -p, --pid PID             watch a running process until it ends or you interrupt\n"
	"  --duration TIME           stop after this long, such as 30s, and end the command\n"
	"  --origin                  find the line where the first NaN or Inf that spread was "
	"made\n"
	"  --json                    write the report as JSON\n"
	"  -o, --output FILE         write it there, not to standard error; - is stdout;\n"
	"                            %r is the MPI rank, %p the pid and %h the host\n"
	"  --profile FILE            also write the samples and their stacks there, for pprof\n"
	"  --save FILE               also write the JSON report there, to serve as a baseline\n"
	"  --baseline FILE           compare with the run in this saved report\n"
	"  --fail-on SEVERITY        exit 123 after a finding of info, warning or critical\n"
	"  --config FILE, --set SECTION.KEY=VALUE   as for the daemon\n"
	"\n"
	"Exit status: the command's; 123 if --fail-on was reached; 125 if vecmond failed, or\n"
	"could not decide --fail-on; 126 or 127 if the command could not be run.\n";

enum {
	OPTION_DURATION = 256,
	OPTION_ORIGIN,
	OPTION_JSON,
	OPTION_PROFILE,
	OPTION_SAVE,
	OPTION_BASELINE,
	OPTION_FAIL_ON
};

static const struct option options[] = {
	{ "event", required_argument, NULL, 'e' },
	{ "pid", required_argument, NULL, 'p' },
	{ "output", required_argument, NULL, 'o' },
	{ "duration", required_argument, NULL, OPTION_DURATION },
	{ "origin", no_argument, NULL, OPTION_ORIGIN },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "profile", required_argument, NULL, OPTION_PROFILE },
	{ "save", required_argument, NULL, OPTION_SAVE },
	{ "baseline", required_argument, NULL, OPTION_BASELINE },
	{ "fail-on", required_argument, NULL, OPTION_FAIL_ON },
	{ 0 },
};

/* These come before the user's own --set. Bursts give a short run or a suspect their samples, and
 * the budget bounds what they cost. The daemon's back end may need privileges that this user lacks.
 */
static const char *const presets[] = {
	"sampler.budget=2%",	  ("sampler.rate=" TEXT_OF(STAT_RATE_HZ)),
	"sampler.burst_rate=997", "sampler.backend=auto",
	"sampler.enabled=yes",	  "log.level=info"
};

/* Takes the place of the first preset. The start of a runtime such as Julia can use up a budget of
 * 2%, and a failure soon after would get too few samples. A run with nothing suspect spends none.
 */
#define BUDGET_FOR_ORIGIN "sampler.budget=10%"

static bool refuse(const char *what, const char *text)
{
	log_error("%s, not \"%s\"", what, text);
	return false;
}

/* Splits in place at commas, except those between the slashes of cpu/event=1,umask=2/. */
static bool add_events(struct stat_request *request, char *list)
{
	bool in_terms = false;

	for (char *start = list, *c = list; start; c++) {
		in_terms ^= *c == '/';
		if (*c && (*c != ',' || in_terms))
			continue;
		if (request->event_count == STAT_EVENTS_MAX) {
			log_error("at most %d events can be counted", STAT_EVENTS_MAX);
			return false;
		}
		request->events[request->event_count++] = start;
		start = *c ? c + 1 : NULL;
		*c = '\0';
	}
	return true;
}

static bool take_pid(struct stat_request *request, const char *text)
{
	char *end;
	long pid = strtol(text, &end, 10);

	request->pid = (pid_t)pid;
	return (pid > 0 && pid <= INT_MAX && !*end) || refuse("--pid takes one process id", text);
}

static bool take_option(struct stat_request *request, int option, char *value)
{
	switch (option) {
	case 'e':
		return add_events(request, value);
	case 'p':
		return take_pid(request, value);
	case 'o':
		request->output = value;
		return true;
	case OPTION_DURATION:
		return (duration_parse(value, &request->duration_ns) >= 0 &&
			request->duration_ns > 0) ||
		       refuse("--duration takes a time such as 500ms, 30s or 5m", value);
	case OPTION_ORIGIN:
		request->origin = true;
		*(const char **)request->line.origin.overrides = BUDGET_FOR_ORIGIN;
		return true;
	case OPTION_JSON:
		request->json = true;
		return true;
	case OPTION_PROFILE:
		request->profile = value;
		return true;
	case OPTION_SAVE:
		request->save = value;
		return true;
	case OPTION_BASELINE:
		request->baseline = value;
		return true;
	default:
		request->fail_on = TEXT_LOOKUP(severity_names, value);
		return request->fail_on >= 0 ||
		       refuse("--fail-on takes info, warning or critical", value);
	}
}

int stat_request_parse(struct stat_request *request, int argc, char *argv[])
{
	int option;

	*request = (struct stat_request){
		.line = { .usage = usage, .letters = "+e:p:o:", .options = options },
		.fail_on = -1,
	};
	for (size_t i = 0; i < ARRAY_LEN(presets); i++)
		if (!command_line_override(&request->line, presets[i]))
			return COMMAND_LINE_WRONG;

	while ((option = command_line_next(&request->line, argc, argv)) >= 0)
		if (!take_option(request, option, optarg))
			return COMMAND_LINE_WRONG;
	if (option != COMMAND_LINE_END)
		return option;

	request->command = optind < argc ? argv + optind : NULL;
	if (!request->command == !request->pid) {
		log_error("give either a command or -p PID; see --help");
		return COMMAND_LINE_WRONG;
	}
	if (request->origin && request->pid) {
		log_error("--origin must start the command itself, so it cannot take -p");
		return COMMAND_LINE_WRONG;
	}
	return COMMAND_LINE_END;
}
