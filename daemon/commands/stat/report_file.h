/* The files that `stat` reads its baseline from and writes its report to. */
#pragma once

#include "daemon/commands/stat/report.h"

#include <vecmond/profile.h>

#include <limits.h>

/* Replaces %p by the pid, %r by the MPI rank, %h by the host's name and %% by %. */
int report_file_name(const char *pattern, pid_t pid, struct problem *problem,
		     char ret[static PATH_MAX]);

/* Whether other ranks of a parallel run are about to replace the same file. */
bool report_file_is_shared(const char *pattern);

/* Fails if the report holds no baseline. */
int report_file_read_baselines(const char *path, struct problem *problem,
			       struct baselines *baselines);

/* Whether the file at path is worth more than the report. Only a report that tells nothing can be
 * worth less: than a baseline, or, if its command failed, than anything. */
bool report_file_is_better(const char *path, const struct stat_report *report, bool failed);

/* Each replaces the file whole or not at all. path is "-" for standard output, or NULL for standard
 * error. */
int report_file_write(const char *path, const struct stat_report *report, bool as_json);
int report_file_write_profile(const char *path, const struct profile *profile);
