/* Which hosts of a job differ from the rest, and how. */
#pragma once

#include "daemon/commands/job/fleet_job.h"

/* What is usual among a job's hosts. */
struct usual_host {
	struct host_profile median;
	bool is_sick; /* The job had a fault on most hosts. */
};

struct host_difference {
	double size; /* To order hosts by. 0 if the host is like the rest. */
	char words[256];
};

/* Returns -ENOMEM. */
int usual_host_of(const struct fleet_job *job, struct usual_host *ret);

struct host_difference host_difference_of(const struct job_host *host,
					  const struct usual_host *usual);
