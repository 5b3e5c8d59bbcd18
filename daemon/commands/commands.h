/* The subcommands. Each gets its own name as argv[0] and returns the exit status. */
#pragma once

#include <vecmond/platform.h>

#include <vecmond/settings.h>

#include <getopt.h>

int command_daemon(int argc, char *argv[], const struct platform *platform);
int command_check(int argc, char *argv[], const struct platform *platform);
int command_doctor(int argc, char *argv[], const struct platform *platform);
int command_job(int argc, char *argv[], const struct platform *platform);
int command_jobs(int argc, char *argv[], const struct platform *platform);
int command_list(int argc, char *argv[], const struct platform *platform);
int command_stat(int argc, char *argv[], const struct platform *platform);
int command_top(int argc, char *argv[], const struct platform *platform);

/* A command line, parsed as far as every command agrees: --help, --version, --config, --listen,
 * --set and their aliases. */
struct command_line {
	const char *usage;	       /* Printed for --help. */
	const char *letters;	       /* The command's own options, as getopt_long() takes them. */
	const struct option *options;  /* Ends with an empty row. May be NULL. */
	struct settings_origin origin; /* Filled in while parsing. */
	char *listen;
};

enum {
	COMMAND_LINE_END = -1,	  /* Operands start at optind. */
	COMMAND_LINE_DONE = -2,	  /* Help or the version was printed: exit with success. */
	COMMAND_LINE_WRONG = -3,  /* The error was printed: exit as for bad usage. */
	COMMAND_LINE_FAILED = -4, /* Out of memory. */
};

/* The exit status for any of those but COMMAND_LINE_END. */
static inline int command_line_exit_status(int end)
{
	return end == COMMAND_LINE_DONE	   ? EXIT_SUCCESS
	       : end == COMMAND_LINE_WRONG ? EXIT_USAGE
					   : EXIT_FAILURE;
}

/* Returns the next of the command's own options as getopt_long() does, or a value above. */
int command_line_next(struct command_line *line, int argc, char *argv[]);

/* Adds a SECTION.KEY=VALUE, which is borrowed, as --set does. False without memory. */
bool command_line_override(struct command_line *line, const char *text);

void command_line_done(struct command_line *line);
