/* vecmond doctor: what works on this host, what does not, why, and the fix. */
#include "daemon/commands/doctor/checkup.h"

#include "daemon/commands/commands.h"
#include "daemon/commands/output.h"
#include "daemon/os/log.h"
#include "daemon/pipeline/loaded_settings.h"

#include <vecmond/host.h>

#include <errno.h>
#include <string.h>

static const char usage[] =
	"Usage: vecmond doctor [--json] [--config FILE] [--set SECTION.KEY=VALUE]...\n"
	"                      [--listen ADDR:PORT]\n"
	"Tries each source as the daemon and `vecmond stat` would, as the user who runs it,\n"
	"and gives the cause and the fix for each that does not work. It proves the sampler\n"
	"on a NaN loop of its own, and holds hardware counters against loops of known work.\n"
	"\n"
	"Exits with 0 if faults can be found here: for root by the daemon, and for another\n"
	"user by `vecmond stat`. Exits with 1 if not, or if an exact counter is wrong, and\n"
	"with 2 for bad usage or configuration. A missing PMU is no failure.\n";

static const struct option options[] = { { "json", no_argument, NULL, 'j' }, { 0 } };

static int run(const struct settings_origin *origin, const struct platform *platform, bool json)
{
	CLEANUP(host_freep) struct host *host = NULL;
	CLEANUP(loaded_settings_done) struct loaded_settings loaded = { 0 };
	CLEANUP(checkup_done) struct checkup checkup = { 0 };
	struct problem problem = { .reason = "out of memory" };

	int r = host_new(platform->root, &host);
	if (r >= 0)
		r = loaded_settings_read(origin, host, &problem, &loaded);
	if (r < 0)
		return output_refuse_settings(r, &problem);

	r = checkup_make(&checkup, platform, host, &loaded);
	if (r < 0) {
		log_error("cannot examine this host: %s", strerror(-r));
		return EXIT_FAILURE;
	}
	if (json)
		r = checkup_print_json(&checkup, stdout);
	else
		checkup_print_text(&checkup, stdout);
	return output_finish(r) == EXIT_SUCCESS && checkup_is_good(&checkup) ? EXIT_SUCCESS
									     : EXIT_FAILURE;
}

int command_doctor(int argc, char *argv[], const struct platform *platform)
{
	CLEANUP(command_line_done)
	struct command_line line = { .usage = usage, .options = options };
	bool json = false;
	int option;

	while ((option = command_line_next(&line, argc, argv)) == 'j')
		json = true;
	if (option != COMMAND_LINE_END)
		return command_line_exit_status(option);
	if (optind < argc) {
		log_error("doctor takes no operand; see --help");
		return EXIT_USAGE;
	}
	return run(&line.origin, platform, json);
}
