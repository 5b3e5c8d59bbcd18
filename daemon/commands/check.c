/* vecmond check: loads the settings as the daemon would, and prints them. */
#include "daemon/commands/commands.h"
#include "daemon/commands/output.h"
#include "daemon/os/log.h"
#include "daemon/pipeline/loaded_settings.h"
#include "daemon/wire/policy.h"

#include <vecmond/host.h>

#include <string.h>

static const char usage[] =
	"Usage: vecmond check [--config FILE] [--listen ADDR:PORT] [--set SECTION.KEY=VALUE]...\n"
	"Validates the settings and the files that they name, and prints every effective setting.\n"
	"Exits with 0 if the daemon would take them, and with 2 if not.\n";

static int load(const struct settings_origin *origin, const struct platform *platform,
		struct problem *problem, struct loaded_settings *loaded)
{
	CLEANUP(host_freep) struct host *host = NULL;

	int r = host_new(platform->root, &host);
	if (r < 0)
		return problem_set(problem, r, "cannot read this host's CPUs: %s", strerror(-r));
	r = loaded_settings_read(origin, host, problem, loaded);
	return r < 0 ? r : policy_check(&loaded->settings->http, problem);
}

int command_check(int argc, char *argv[], const struct platform *platform)
{
	CLEANUP(command_line_done) struct command_line line = { .usage = usage };
	CLEANUP(loaded_settings_done) struct loaded_settings loaded = { 0 };
	struct problem problem = { 0 };

	int end = command_line_next(&line, argc, argv);
	if (end != COMMAND_LINE_END)
		return command_line_exit_status(end);
	if (optind < argc) {
		log_error("check takes no operand; for a file, write --config %s", argv[optind]);
		return EXIT_USAGE;
	}

	int r = load(&line.origin, platform, &problem, &loaded);
	if (r < 0)
		return output_refuse_settings(r, &problem);
	settings_print(loaded.settings, stdout);
	return output_finish(0);
}
