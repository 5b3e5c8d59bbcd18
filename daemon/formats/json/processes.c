/* /api/v1/workloads and /api/v1/processes: who uses the vector units. */
#include "daemon/formats/json/json.h"
#include "daemon/formats/json/parts.h"

#include <vecmond/snapshot.h>

cJSON *json_workloads(const struct snapshot *snapshot)
{
	struct json_builder json = json_start();

	json_put_clock(&json, &snapshot->status);
	json_open_array(&json, "workloads");
	for (size_t i = 0; i < snapshot->workload_count; i++) {
		const struct workload_record *workload = &snapshot->workloads[i];

		json_open_object(&json, NULL);
		json_put_text(&json, "workload", workload->workload);
		json_put_known_text(&json, "command", workload->command);
		json_put_mix_seconds(&json, &workload->mix);
		json_close(&json);
	}
	json_close(&json);
	return json_finish(&json);
}

static void put_hot_site(struct json_builder *json, const struct hot_site_record *hot)
{
	json_open_object(json, NULL);
	json_put_site(json, &hot->site);
	json_put_text(json, "class", class_names[hot->class]);
	json_put_text(json, "width", width_names[hot->width]);
	json_put_estimate(json, "share", hot->share);
	json_close(json);
}

static void put_process(struct json_builder *json, const struct snapshot *snapshot,
			const struct process_record *process)
{
	json_open_object(json, NULL);
	json_put_owner(json, &process->owner);
	json_put_known_text(json, "build_id", process->build_id);
	json_put_integer(json, "samples", process->samples);
	json_put_text(json, "verdict", verdict_names[process->verdict]);
	json_put_bool(json, "exited", process->exited);
	json_put_estimate(json, "cpus", process->cpus);
	json_put_estimate(json, "vector_cpus", process->vector_cpus);
	json_put_mix_shares(json, &process->mix);

	json_open_array(json, "sites");
	for (uint32_t i = 0; i < process->site_count; i++)
		put_hot_site(json, &snapshot->hot_sites[process->first_site + i]);
	json_close(json);
	json_close(json);
}

cJSON *json_processes(const struct snapshot *snapshot)
{
	struct json_builder json = json_start();

	json_open_array(&json, "processes");
	for (size_t i = 0; i < snapshot->process_count; i++)
		put_process(&json, snapshot, &snapshot->processes[i]);
	json_close(&json);
	return json_finish(&json);
}
