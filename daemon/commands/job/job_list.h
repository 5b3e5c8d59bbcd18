/* The jobs that lost most, for `vecmond jobs`: from Prometheus or from one daemon. */
#pragma once

#include "daemon/commands/job/job_request.h"

#include <vecmond/job.h>

struct listed_job {
	struct job_record record;
	cJSON *json;
	string_id cluster; /* 0 from a daemon, as are the next two. */
	size_t host_count;
	size_t missing_count;
};

struct job_list {
	struct listed_job *items; /* Most lost first. */
	size_t count;
	struct string_table strings;
	bool has_more;	  /* Others lost no more than the last, and are past the limit. */
	bool lacks_users; /* --user could not be applied to some jobs, which are left out. */
	size_t unreachable_count; /* Hosts that Prometheus cannot scrape now. */
};

int job_list_read(struct api_client *client, const struct job_request *request,
		  struct problem *problem, struct job_list *list);

void job_list_done(struct job_list *list);
