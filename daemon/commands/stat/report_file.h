/* The files that `stat` reads its baseline from and writes its report to. */
#pragma once

#include "daemon/commands/stat/changes.h"
#include "daemon/commands/stat/report.h"

#include <vecmond/profile.h>

#include <limits.h>

/* Replaces %p by the pid, %r by the MPI rank, %h by the host's name and %% by %. */
int report_file_name(const char *pattern, pid_t pid, struct problem *problem,
		     char ret[static PATH_MAX]);

/* Whether other ranks of a parallel run are about to replace the same file. */
bool report_file_is_shared(const char *pattern);

/* Fails if the report holds no baseline. Release *ret with saved_run_done() in any case. */
int report_file_read_saved_run(const char *path, struct problem *problem, struct saved_run *ret);

/* Gives what a later run would read from the report. */
int report_summarise(const struct stat_report *report, struct run_summary *ret);

/* Whether to leave the file at path as it is. That is so only if this run had too few samples to
 * tell anything, and either its command failed or the file holds a baseline. */
bool report_file_is_better(const char *path, const struct stat_report *report, bool failed);

/* Each replaces the file whole or not at all. path is "-" for standard output, or NULL for standard
 * error. */
int report_file_write(const char *path, const struct stat_report *report, bool as_json);
int report_file_write_profile(const char *path, const struct profile *profile);
