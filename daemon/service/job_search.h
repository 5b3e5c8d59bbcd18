/* Finds the jobs that samples do not show, because they never run. It looks at the cgroups of each
 * new process, so it sees just the jobs that could be sampled. Starts as all zeros. */
#pragma once

#include <vecmond/base.h>

#include <sys/types.h>

struct jobs;
struct settings;

struct job_search {
	const struct settings *settings;
	struct workload_names *names;
	struct searched_process {
		pid_t pid;
		unsigned looks_left;
	} *processes; /* In rising order of pid. */
	size_t process_count;
	bool has_looks_left;
	long newest_pid; /* At the last search. */
	uint64_t due_ns;
};

/* Borrows settings until the next call. Every process is then looked at again. */
void job_search_configure(struct job_search *search, const struct settings *settings);

/* Searches if that is due, and tells the table of each job that it finds. */
void job_search_advance(struct job_search *search, struct jobs *jobs, uint64_t now_ns);

void job_search_done(struct job_search *search);
