#include "daemon/pipeline/loaded_settings.h"

#include "daemon/workloads/workload_names.h"

#include <vecmond/counters.h>
#include <vecmond/text.h>

#include <limits.h>
#include <string.h>

/* The site's file is beside the settings. */
static int read_runtimes(const struct settings_origin *origin, struct problem *problem,
			 struct runtime_table **ret)
{
	const char *settings = origin->path ?: SYSCONFDIR "/vecmond/";
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%.*sruntimes.conf",
		 (int)(text_base_name(settings) - settings), settings);
	return runtime_table_read(path, problem, ret);
}

int loaded_settings_read(const struct settings_origin *origin, const struct host *host,
			 struct problem *problem, struct loaded_settings *ret)
{
	CLEANUP(loaded_settings_done) struct loaded_settings loaded = { 0 };

	*problem = (struct problem){ 0 };
	int r = settings_load(origin, problem, &loaded.settings);
	if (r >= 0)
		r = event_plan_new(host, &loaded.settings->counters, problem, &loaded.plan);
	if (r >= 0)
		r = workload_names_new(&loaded.settings->workloads, &loaded.names);
	if (r >= 0)
		r = read_runtimes(origin, problem, &loaded.runtimes);
	if (r < 0)
		return problem->reason[0] ? r
					  : problem_set(problem, r, "cannot load the settings: %s",
							strerror(-r));
	*ret = TAKE(loaded, (struct loaded_settings){ 0 });
	return 0;
}

void loaded_settings_done(struct loaded_settings *loaded)
{
	runtime_table_free(loaded->runtimes);
	workload_names_free(loaded->names);
	event_plan_free(loaded->plan);
	settings_free(loaded->settings);
}
