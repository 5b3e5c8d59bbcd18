#include "daemon/commands/commands.h"
#include "daemon/os/log.h"
#include "daemon/service/service.h"

static const char usage[] =
	"Usage: vecmond [OPTION]...\n"
	"       vecmond COMMAND [OPTION]...\n"
	"\n"
	"Monitors the vector units of this host, finds faults in the processes that use them, and\n"
	"serves Prometheus metrics, JSON and a web page on port 9465.\n"
	"\n"
	"Options:\n"
	"  --config FILE             read FILE instead of " SYSCONFDIR "/vecmond/vecmond.conf\n"
	"  --listen ADDR:PORT        listen here; may be repeated\n"
	"  --set SECTION.KEY=VALUE   override one setting; may be repeated\n"
	"  -h, --help                print this help; each command has its own\n"
	"  --version                 print the version\n"
	"\n"
	"Commands:\n"
	"  check    validate the configuration and print every effective setting\n"
	"  doctor   say what works on this host, what does not, and the fix\n"
	"  job      say where the time of a scheduler's job went\n"
	"  jobs     list the jobs that lost most core-hours\n"
	"  list     list the events that this CPU can count\n"
	"  stat     report on one command or process\n"
	"  top      watch a running daemon\n";

int command_daemon(int argc, char *argv[], const struct platform *platform)
{
	CLEANUP(command_line_done) struct command_line line = { .usage = usage };

	int option = command_line_next(&line, argc, argv);
	if (option != COMMAND_LINE_END)
		return command_line_exit_status(option);
	if (optind < argc) {
		log_error("unknown command %s; see --help. A command comes before its options",
			  argv[optind]);
		return EXIT_USAGE;
	}
	return service_run(&line.origin, platform);
}
