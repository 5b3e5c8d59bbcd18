#include "daemon/configuration.h"

#include "daemon/analysis/workload_names.h"

#include <vecmond/counters.h>

#include <string.h>

int configuration_load(const struct settings_origin *origin, const struct host *host,
		       struct problem *problem, struct configuration *ret)
{
	CLEANUP(configuration_done) struct configuration loaded = { 0 };

	*problem = (struct problem){ 0 };
	int r = settings_load(origin, problem, &loaded.settings);
	if (r >= 0)
		r = event_plan_new(host, &loaded.settings->counters, problem, &loaded.plan);
	if (r >= 0)
		r = workload_names_new(&loaded.settings->workloads, &loaded.names);
	if (r < 0)
		return problem->reason[0] ? r
					  : problem_set(problem, r, "cannot load the settings: %s",
							strerror(-r));
	*ret = TAKE(loaded, (struct configuration){ 0 });
	return 0;
}

void configuration_done(struct configuration *configuration)
{
	workload_names_free(configuration->names);
	event_plan_free(configuration->plan);
	settings_free(configuration->settings);
}
