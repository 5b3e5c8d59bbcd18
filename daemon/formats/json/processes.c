/* /api/v1/workloads and /api/v1/processes: who uses the vector units. */
#include "daemon/formats/json/json.h"
#include "daemon/formats/json/parts.h"

#include <vecmond/snapshot.h>
#include <vecmond/text.h>

#include <string.h>

/* The other rows give their sites and functions when they are asked for by pid. */
#define ROWS_WITH_SITES 64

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
			const struct process_record *process, bool with_sites)
{
	struct process_record shown = *process;

	if (!with_sites)
		shown.functions.count = 0;
	json_open_object(json, NULL);
	json_put_fields(json, process_fields, &shown);
	json_put_mix_shares(json, &process->mix);

	json_open_object(json, "width_cpus");
	for (enum width width = 0; width < WIDTH_COUNT; width++)
		if (process->width_cpus[width] > 0)
			json_put_estimate(json, width_names[width], process->width_cpus[width]);
	json_close(json);

	json_open_array(json, "sites");
	for (uint32_t i = 0; with_sites && i < process->site_count; i++)
		json_put_record(json, NULL, hot_site_fields,
				&snapshot->hot_sites[process->first_site + i]);
	json_close(json);
	json_close(json);
}

static cJSON *list_processes(const struct snapshot *snapshot, const char *pid, bool packed)
{
	struct json_builder json = json_start();
	char text[DECIMAL_SIZE];
	size_t shown = 0;

	json.strings = &snapshot->strings;
	json.packs_records = packed;
	json_open_array(&json, "processes");
	for (size_t i = 0; i < snapshot->process_count; i++) {
		const struct process_record *process = &snapshot->processes[i];

		if (!owner_is_concealed(&process->owner) &&
		    (!pid || strcmp(pid, text_decimal(text, process->owner.pid, 0)) == 0))
			put_process(&json, snapshot, process, shown++ < ROWS_WITH_SITES);
	}
	json_close(&json);
	return json_finish(&json);
}

cJSON *json_processes_with_pid(const struct snapshot *snapshot, const char *pid)
{
	return list_processes(snapshot, pid, true);
}

cJSON *json_processes(const struct snapshot *snapshot)
{
	return list_processes(snapshot, NULL, false);
}
