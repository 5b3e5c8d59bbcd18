/* A job on all of its hosts, as text and as JSON. */
#pragma once

#include "daemon/commands/job/fleet_job.h"

/* Returns -ENOMEM. */
int fleet_job_print(const struct fleet_job *job, const struct string_table *strings, FILE *stream);

enum host_detail { WITHOUT_HOSTS, WITH_HOSTS };

/* NULL without memory. */
cJSON *fleet_job_json(const struct fleet_job *job, const struct string_table *strings,
		      enum host_detail detail);
