/* A job's summary as JSON, and back. The jobs file stores this form. */
#include "daemon/formats/json/json.h"
#include "daemon/formats/json/parts.h"

#include <vecmond/snapshot.h>

#include <errno.h>
#include <math.h>
#include <string.h>

#define SECONDS_MAX 9e9 /* Whose nanoseconds still fit in 63 bits. */

static void put_activity(struct json_builder *json, const struct job_record *job)
{
	json_open_object(json, "activity_seconds");
	json_put_fields(json, activity_fields, &job->activity);
	if (job_knows_idle_time(job))
		json_put_seconds(json, "idle", job->idle_ns);
	else
		json_put_null(json, "idle");
	json_close(json);
}

/* Time that no part accounts for is unobserved, as is all of it in a record of the first release.
 */
static void get_activity(struct json_reader *reader, const cJSON *object, struct job_record *job)
{
	const cJSON *parts = json_get_object(reader, object, "activity_seconds");
	uint64_t left_ns = job->cpu_ns;

	json_get_fields(reader, parts, activity_fields, &job->activity);
	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
		job->activity.ns[activity] = MIN(job->activity.ns[activity], left_ns);
		left_ns -= job->activity.ns[activity];
	}
	job->activity.ns[ACTIVITY_UNOBSERVED] += left_ns;
	job->idle_ns =
		(uint64_t)llround(1e9 * json_get_known_number(reader, parts, "idle", SECONDS_MAX));
}

void json_put_job(struct json_builder *json, const struct string_table *strings,
		  const struct job_record *job)
{
	json->strings = strings;
	json_put_fields(json, job_fields, job);
	put_activity(json, job);
	json_put_width_shares(json, job->width_ns);
}

cJSON *json_jobs(const struct snapshot *snapshot, const char *id)
{
	struct json_builder json = json_start();

	json.packs_records = true;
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
	get_activity(&reader, object, &job);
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
