/* vecmond check: loads the settings as the daemon would, and prints them. */
#include "daemon/commands/commands.h"
#include "daemon/log.h"

#include <errno.h>

static const char usage[] =
	"Usage: vecmond check [--config FILE] [--listen ADDR:PORT] [--set SECTION.KEY=VALUE]...\n"
	"Validates the settings and the files that they name, and prints every effective setting.\n"
	"Exits with 0 if the daemon would take them, and with 2 if not.\n";

int command_check(int argc, char *argv[], const struct platform *platform)
{
	CLEANUP(command_line_done) struct command_line line = { .usage = usage };
	CLEANUP(settings_freep) struct settings *settings = NULL;
	struct problem problem = { 0 };

	(void)platform;
	int end = command_line_next(&line, argc, argv);
	if (end != COMMAND_LINE_END)
		return end == COMMAND_LINE_DONE ? EXIT_SUCCESS : EXIT_USAGE;
	if (optind < argc) {
		log_error("check takes no operand; for a file, write --config %s", argv[optind]);
		return EXIT_USAGE;
	}

	int r = settings_load(&line.origin, &problem, &settings);
	if (r < 0) {
		log_problem(LOG_ERR, NULL, &problem);
		return r == -ENOMEM ? EXIT_FAILURE : EXIT_USAGE;
	}
	settings_print(settings, stdout);
	if (fflush(stdout) != 0 || ferror(stdout)) {
		log_error("cannot write the settings: %m");
		return EXIT_FAILURE;
	}
	return EXIT_SUCCESS;
}
