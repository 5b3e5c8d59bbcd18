/* The settings, and all else that can be wrong with them: event tables, extra events, rewrite rules
 * and runtimes. They are checked together before any is used, so a reload is taken whole or not at
 * all. */
#pragma once

#include <vecmond/runtimes.h>
#include <vecmond/settings.h>

struct host;

struct loaded_settings {
	struct settings *settings;
	struct event_plan *plan;
	struct workload_names *names;
	struct runtime_table *runtimes;
};

/* -ENOMEM is a failure of ours. Any other error is one in the configuration. */
int loaded_settings_read(const struct settings_origin *origin, const struct host *host,
			 struct problem *problem, struct loaded_settings *ret);

/* Frees the parts that have not been moved out. */
void loaded_settings_done(struct loaded_settings *loaded);
