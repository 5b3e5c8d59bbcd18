/* Tells the table of jobs what samples cannot: of jobs that never run, of each job's CPUs and exact
 * CPU time, of its end, and its owner's name. Nothing here waits. */
#pragma once

#include <vecmond/base.h>

struct host;
struct job_watch;
struct jobs;
struct settings;
struct users;

/* Borrows all three. NULL without memory. */
struct job_watch *job_watch_new(struct jobs *jobs, struct users *users, const struct host *host);

/* Borrows settings until the next call. */
void job_watch_configure(struct job_watch *watch, const struct settings *settings);

/* Once per interval, before the analysis judges: looks for new jobs, and reads those that are due.
 */
void job_watch_advance(struct job_watch *watch, uint64_t now_ns);

/* Before each snapshot, since any sample can bring a new job or owner. A user whose name is still
 * being looked up goes by their number. */
void job_watch_name_users(struct job_watch *watch, uint64_t now_ns);

void job_watch_free(struct job_watch *watch); /* Accepts NULL. */
