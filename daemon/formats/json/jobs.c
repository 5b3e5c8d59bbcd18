/* A job's summary as JSON, and back. The jobs file stores this form. */
#include "daemon/formats/json/json.h"
#include "daemon/formats/json/parts.h"

#include <vecmond/snapshot.h>

#include <errno.h>
#include <string.h>

void json_put_job(struct json_builder *json, const struct string_table *strings,
		  const struct job_record *job)
{
	json->strings = strings;
	json_put_fields(json, job_fields, job);
	json_put_width_shares(json, job->width_ns);
}

cJSON *json_jobs(const struct snapshot *snapshot, const char *id)
{
	struct json_builder json = json_start();

	json_open_array(&json, "jobs");
	for (size_t i = 0; i < snapshot->job_count; i++) {
		if (id && strcmp(id, string_get(&snapshot->strings, snapshot->jobs[i].job)) != 0)
			continue;
		json_open_object(&json, NULL);
		json_put_job(&json, &snapshot->strings, &snapshot->jobs[i]);
		json_close(&json);
	}
	json_close(&json);
	return json_finish(&json);
}

int json_read_job(const cJSON *object, struct string_table *strings, struct job_record *ret)
{
	struct json_reader reader = { .strings = strings };
	struct job_record job = { 0 };
	const cJSON *shares = json_get_object(&reader, object, "width_share");

	json_get_fields(&reader, object, job_fields, &job);
	for (enum width width = 0; width < WIDTH_COUNT; width++)
		job.width_ns[width] =
			(uint64_t)((double)job.cpu_ns *
				   json_get_known_number(&reader, shares, width_names[width], 1));
	if (reader.out_of_memory)
		return -ENOMEM;
	if (reader.failed || !job.job || !job.started_ns)
		return -EBADMSG;
	*ret = job;
	return 0;
}
