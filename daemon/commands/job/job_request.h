/* The command lines of `job` and `jobs`, which share most of their options. */
#pragma once

#include "daemon/commands/client/target.h"

#define JOB_LIST_MAX 1000

#define JOB_OPTIONS                                                                                \
	{ "json", no_argument, NULL, 'j' }, { "local", no_argument, NULL, 'l' },                   \
		{ "prometheus", required_argument, NULL, 'p' },                                    \
		{ "since", required_argument, NULL, 's' },                                         \
		{ "timeout", required_argument, NULL, 't' }, TARGET_OPTIONS

#define JOB_SOURCE_USAGE                                                                           \
	"It asks the Prometheus of [fleet] prometheus or --prometheus, and answers for all "       \
	"hosts.\n"                                                                                 \
	"With neither, or with --local, it asks this host's daemon; with a URL, that daemon.\n"    \
	"A URL is http[s]://[USER:PASSWORD@]HOST[:PORT][/PREFIX], or just HOST[:PORT].\n"

#define JOB_OPTIONS_USAGE                                                                          \
	"      --json           print JSON\n"                                                      \
	"      --prometheus URL ask this Prometheus\n"                                             \
	"      --local          ask this host's daemon, even if a Prometheus is set\n"             \
	"      --timeout TIME   how long to wait for Prometheus (30s)\n" TARGET_OPTIONS_USAGE

/* How far back a job's series are looked for, unless --since says. */
#define JOB_SEARCH_NS (UINT64_C(90) * 86400 * NS_PER_S)

/* Set the defaults of since_ns and limit before parsing. */
struct job_request {
	const char *id;	  /* Of `job`. */
	bool keep;	  /* Likewise. */
	const char *user; /* Of `jobs`, or NULL for all. */
	size_t limit;	  /* Likewise. */
	bool json;
	uint64_t since_ns;
	uint64_t timeout_ns;
	struct target target;
	bool daemon_is_fallback; /* It is asked only because no Prometheus is named. */
};

struct job_syntax {
	const char *usage;
	const struct option *options; /* JOB_OPTIONS, and 'k' --keep, 'u' --user or 'n' --limit. */
	bool takes_id;
};

/* Returns COMMAND_LINE_END if there is something to do. */
int job_request_parse(const struct job_syntax *syntax, int argc, char *argv[],
		      struct job_request *request);

/* Logs why the server gave no answer, and returns the exit status. */
int job_request_refuse(const struct job_request *request, const struct api_client *client,
		       const struct problem *problem);
