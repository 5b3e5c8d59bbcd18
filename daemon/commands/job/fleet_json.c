#include "daemon/commands/job/fleet_output.h"
#include "daemon/commands/job/host_differences.h"
#include "daemon/commands/job/run_sum.h"
#include "daemon/formats/json/json.h"
#include "daemon/formats/json/parts.h"

#include <vecmond/text.h>

/* The members of a job's record that its series give for each host, ... */
static const char *const host_members[] = {
	"started",	    "ended",	   "verdict",		"cores",
	"elapsed_seconds",  "cpu_seconds", "sick_cpu_seconds",	"improvable_seconds",
	"activity_seconds", "operations",  "lost_core_seconds", "main_reason",
};

/* ... and those that only the whole job has. */
static const char *const job_members[] = {
	"job", "uid", "user", "workload", "findings", "functions", "opportunities",
};

/* Those that job_record.core_time_scale applies to, beside the parts of activity_seconds. */
static const char *const core_time_members[] = {
	"cpu_seconds",
	"sick_cpu_seconds",
	"improvable_seconds",
	"lost_core_seconds",
};

/* The builder has put the number as text. */
static void multiply(cJSON *number, double factor)
{
	if (!number || !cJSON_IsRaw(number))
		return;
	cJSON_SetNumberValue(number, factor * strtod(number->valuestring, NULL));
	number->type = (number->type & ~cJSON_Raw) | cJSON_Number;
}

static void scale_core_times(const cJSON *object, double scale)
{
	cJSON *part;

	for (size_t i = 0; i < ARRAY_LEN(core_time_members); i++)
		multiply(cJSON_GetObjectItem(object, core_time_members[i]), scale);
	cJSON_ArrayForEach(part, cJSON_GetObjectItem(object, "activity_seconds"))
		multiply(part, scale);
}

/* Puts a record into an object that is open and empty, without the members that are unknown. */
static void put_record(struct json_builder *json, const struct job_record *record,
		       bool is_whole_job)
{
	json_put_job(json, json->strings, record);
	if (json->failed)
		return;

	cJSON *object = json->open[json->depth];
	for (cJSON *member = object->child, *next; member; member = next) {
		next = member->next;
		if (TEXT_LOOKUP(host_members, member->string) < 0 &&
		    (!is_whole_job || TEXT_LOOKUP(job_members, member->string) < 0))
			cJSON_Delete(cJSON_DetachItemViaPointer(object, member));
	}
	if (record->core_time_scale > 1)
		scale_core_times(object, record->core_time_scale);
}

static void put_hosts(struct json_builder *json, const struct fleet_job *job)
{
	struct job_host host = { 0 };
	struct usual_host usual;

	if (usual_host_of(job, &usual) < 0) {
		json->failed = true;
		return;
	}
	json_open_array(json, "hosts");
	while (fleet_job_next_host(job, &host)) {
		json_open_object(json, NULL);
		put_record(json, &host.record, false);
		json_put_text(json, "instance", string_get(json->strings, host.runs->instance));
		json_put_bool(json, "missing", host.is_missing);
		json_put_time(json, "last_heard", seconds_to_ns(host.last_heard));
		json_put_known_text(json, "differs", host_difference_of(&host, &usual).words);
		json_close(json);
	}
	json_close(json);

	json_put_integer(json, "unreachable_host_count", job->unreachable_count);
	json_open_array(json, "unreachable_hosts");
	for (size_t i = 0; i < MIN(job->unreachable_count, UNREACHABLE_HOSTS_NAMED); i++)
		json_put_text(json, NULL, string_get(json->strings, job->unreachable[i]));
	json_close(json);
}

cJSON *fleet_job_json(const struct fleet_job *job, const struct string_table *strings,
		      enum host_detail detail)
{
	struct json_builder json = json_start();
	struct job_record record = job->record;

	json.strings = strings;
	if (!job->end_is_known)
		record.ended_ns = 0;
	put_record(&json, &record, true);
	json_put_text(&json, "cluster",
		      string_get(strings, job->cluster.name ?: job->cluster.scrape_job));
	json_put_integer(&json, "starts", job->starts);
	json_put_integer(&json, "host_count", job->host_count);
	json_put_integer(&json, "missing_host_count", job->missing_count);
	if (detail == WITH_HOSTS)
		put_hosts(&json, job);
	return json_finish(&json);
}
