/* Why a job lost most of what it lost, on all of its hosts together. */
#pragma once

#include "daemon/commands/job/host_runs.h"

/* Returns a name as a host gives it in main_reason, or "" if no host gives one. */
const char *main_reason_of(const struct host_run runs[], size_t count,
			   const struct string_table *strings);
