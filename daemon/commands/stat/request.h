/* The command line of `vecmond stat`. */
#pragma once

#include "daemon/commands/commands.h"

#include <sys/types.h>

#define STAT_EVENTS_MAX 64
#define STAT_RATE_HZ 97 /* Samples a second outside bursts, by default. */

struct stat_request {
	struct command_line line;
	const char *events[STAT_EVENTS_MAX];
	size_t event_count;
	uint64_t duration_ns; /* 0 for no limit. */
	bool origin;
	bool json;
	const char *output;
	const char *profile;
	const char *save;
	const char *baseline;
	int fail_on; /* An enum severity, or -1. */
	pid_t pid;
	char **command; /* NULL with a pid. */
};

/* Returns COMMAND_LINE_END, _DONE or _WRONG. Release line with command_line_done() in any case. */
int stat_request_parse(struct stat_request *request, int argc, char *argv[]);
