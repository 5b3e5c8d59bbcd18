#include "daemon/commands/commands.h"
#include "daemon/os/child.h"
#include "daemon/server/server.h"
#include "daemon/symbolizer/symbolizer.h"

#include <string.h>

static const struct {
	const char *name;
	int (*run)(int argc, char *argv[], const struct platform *platform);
} commands[] = {
	{ "check", command_check }, { "doctor", command_doctor }, { "job", command_job },
	{ "jobs", command_jobs },   { "list", command_list },	  { "stat", command_stat },
	{ "top", command_top },
};

int vecmond_main(int argc, char *argv[], const struct platform *platform)
{
	const char *first = argc > 1 ? argv[1] : "";

	if (strcmp(first, ROLE_SERVER) == 0)
		return server_main();
	if (strcmp(first, ROLE_SYMBOLIZER) == 0)
		return symbolizer_main();
	for (size_t i = 0; i < ARRAY_LEN(commands); i++)
		if (strcmp(first, commands[i].name) == 0)
			return commands[i].run(argc - 1, argv + 1, platform);
	return command_daemon(argc, argv, platform);
}
