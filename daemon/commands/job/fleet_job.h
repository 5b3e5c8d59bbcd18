/* One job on all of its hosts: the sum of its runs, and each host's part. Times are Unix seconds.
 */
#pragma once

#include "daemon/commands/job/host_runs.h"

#include <vecmond/job.h>

#define UNREACHABLE_HOSTS_NAMED 10

/* The activities and idle, which add up to the time that a job was given. */
#define ACCOUNT_PARTS (TOTAL_IDLE + 1)

/* What hosts are compared by. */
struct host_profile {
	double shares[ACCOUNT_PARTS]; /* Of the time that it was given. */
	double speed;		      /* FLOP/s for each core in vector code. NaN if unknown. */
};

struct job_host {
	const struct host_run *runs; /* The oldest first. */
	size_t run_count;
	struct job_record record; /* Of those runs together. */
	struct host_profile profile;
	bool is_missing; /* It fell silent before it said that a run had ended. */
	double last_heard;
};

struct fleet_job {
	struct cluster cluster;
	struct job_record record;
	const struct string_table *strings; /* Borrowed, as are the runs. */
	const struct host_run *runs;
	size_t run_count;
	size_t named_run_count; /* Those whose functions and lines are in the record. */
	size_t host_count;
	size_t missing_count;
	unsigned starts;   /* More than 1 if it was requeued. */
	bool end_is_known; /* If not, and the record has an end, that is when it was last heard of.
			    */
	double now;

	/* Hosts that could not be scraped at its end, or now. Nobody knows whether it used them. */
	size_t unreachable_count;
	string_id unreachable[UNREACHABLE_HOSTS_NAMED];
};

/* Takes the runs of the next cluster, from the index *next on. Returns -ENOMEM. */
int fleet_job_take(const struct host_runs *runs, size_t *next, const struct string_table *strings,
		   string_id id, struct fleet_job *ret);

/* Goes through the hosts one at a time: start with a host that is all zeros. */
bool fleet_job_next_host(const struct fleet_job *job, struct job_host *host);

int fleet_job_find_unreachable(struct fleet_job *job, struct prometheus *prometheus,
			       struct string_table *strings);
