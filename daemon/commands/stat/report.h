/* The report of `vecmond stat`, as text or as JSON that a later run can take as its baseline. */
#pragma once

#include "daemon/analysis/baselines.h"
#include "daemon/commands/stat/account.h"

#define REPORT_FORMAT_VERSION 1

struct stat_report {
	const char *subject; /* The command's base name, or "pid N". Never its arguments. */
	uint64_t elapsed_ns;
	int command_status;  /* As a shell would give it. 0 unless the command ended by itself. */
	size_t left_running; /* Processes that outlived the command, not counting their children. */
	const struct account *account;
	bool events_chosen; /* By the user, who then wants to hear of each. */
	const struct snapshot *snapshot;
	const struct baselines *baselines;
	const struct births *births;	     /* NULL without --origin. */
	const struct comparison *comparison; /* NULL without --baseline. */
};

struct run_verdict {
	enum verdict verdict;
	const char *reason; /* NULL if it is healthy. */
};

/* `sick` after any finding above info, even one that has ended, or a death by SIGFPE. `healthy` if
 * the processes with enough samples account for most of the time. */
struct run_verdict report_verdict(const struct stat_report *report);

/* Whether a finding that is not muted has at least this severity. */
bool report_reaches(const struct snapshot *snapshot, enum severity severity);

void report_print_text(const struct stat_report *report, FILE *stream);
int report_print_json(const struct stat_report *report, FILE *stream);
