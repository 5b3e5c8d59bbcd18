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
		json_put_fields(&json, workload_fields, workload);
		json_put_mix_seconds(&json, &workload->mix);
		json_close(&json);
	}
	json_close(&json);
	return json_finish(&json);
}

static void put_process(struct json_builder *json, const struct snapshot *snapshot,
			const struct process_record *process)
{
	json_open_object(json, NULL);
	json_put_fields(json, process_fields, process);
	json_put_mix_shares(json, &process->mix);

	json_open_array(json, "sites");
	for (uint32_t i = 0; i < process->site_count; i++)
		json_put_record(json, NULL, hot_site_fields,
				&snapshot->hot_sites[process->first_site + i]);
	json_close(json);
	json_close(json);
}

cJSON *json_processes(const struct snapshot *snapshot)
{
	struct json_builder json = json_start();

	json.strings = &snapshot->strings;
	json_open_array(&json, "processes");
	for (size_t i = 0; i < snapshot->process_count; i++)
		if (!owner_is_concealed(&snapshot->processes[i].owner))
			put_process(&json, snapshot, &snapshot->processes[i]);
	json_close(&json);
	return json_finish(&json);
}
