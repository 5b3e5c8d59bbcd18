/* The history as JSON, and back: /api/v1/history and the state file share one form. */
#include "daemon/history/history_json.h"

#include "daemon/formats/json/json.h"
#include "daemon/formats/json/reader.h"

#include <vecmond/cpu_list.h>

#include <errno.h>
#include <float.h>
#include <math.h>
#include <string.h>

static void put_split(struct json_builder *json, const char *key, const char *const names[],
		      const float cpus[], size_t count)
{
	json_open_object(json, key);
	for (size_t i = 0; i < count; i++)
		if (cpus[i] > 0)
			json_put_estimate(json, names[i], cpus[i]);
	json_close(json);
}

void json_put_point(struct json_builder *json, const struct history_point *point)
{
	json_put_time(json, "time", point->time_ns);
	json_put_estimate(json, "seconds", point->seconds);
	json_put_integer(json, "cpus", point->cpus);
	if (point->sampled) {
		put_split(json, "class_cpus", class_names, point->class_cpus, CLASS_COUNT);
		put_split(json, "width_cpus", width_names, point->width_cpus, WIDTH_COUNT);
	} else {
		json_put_null(json, "class_cpus");
		json_put_null(json, "width_cpus");
	}
	json_put_number(json, "flops_per_second", roundf(point->flops_per_second));
	json_put_estimate(json, "coverage", point->coverage);
	if (isnan(point->flops_per_second))
		json_put_null(json, "flops_source");
	else
		json_put_text(json, "flops_source", point->estimated ? "estimated" : "counted");
	json_put_estimate(json, "peak_share", point->peak_share);
}

void json_put_mark(struct json_builder *json, const struct history_mark *mark)
{
	json_put_text(json, "id", mark->id);
	json_put_text(json, "kind", kind_names[mark->kind]);
	json_put_text(json, "severity", severity_names[mark->severity]);
	json_put_text(json, "workload", mark->workload);
	json_put_time(json, "start", mark->start_ns);
	json_put_time(json, "end", mark->end_ns);
	json_put_bool(json, "active", mark->active);
}

cJSON *json_history(const struct history *history)
{
	struct json_builder json = json_start();

	json_put_seconds(&json, "step_seconds", HISTORY_STEP_NS);

	json_open_array(&json, "points");
	for (uint32_t i = 0; i < history->point_count; i++) {
		json_open_object(&json, NULL);
		json_put_point(&json, history_point(history, i));
		json_close(&json);
	}
	json_close(&json);

	json_open_array(&json, "starts");
	for (uint32_t i = 0; i < history->start_count; i++) {
		json_open_object(&json, NULL);
		json_put_time(&json, "time", history->starts[i]);
		json_close(&json);
	}
	json_close(&json);

	json_open_array(&json, "findings");
	for (uint32_t i = 0; i < history->mark_count; i++) {
		json_open_object(&json, NULL);
		json_put_mark(&json, &history->marks[i]);
		json_close(&json);
	}
	json_close(&json);
	return json_finish(&json);
}

static void read_split(struct json_reader *reader, const cJSON *object, const char *const names[],
		       float cpus[], size_t count)
{
	for (size_t i = 0; i < count; i++)
		cpus[i] = (float)json_get_known_number(reader, object, names[i], FLT_MAX);
}

static struct history_point read_point(struct json_reader *reader, const cJSON *object)
{
	struct history_point point = {
		.time_ns = json_get_time(reader, object, "time"),
		.seconds = (float)json_get_known_number(reader, object, "seconds", FLT_MAX),
		.cpus = (uint32_t)json_get_known_number(reader, object, "cpus", CPUS_MAX),
		.sampled = json_has(object, "class_cpus"),
		.flops_per_second =
			(float)json_get_number(reader, object, "flops_per_second", FLT_MAX),
		.coverage = (float)json_get_number(reader, object, "coverage", FLT_MAX),
		.peak_share = (float)json_get_number(reader, object, "peak_share", 1),
	};
	char source[16];

	JSON_GET_TEXT(reader, object, "flops_source", source);
	point.estimated = strcmp(source, "estimated") == 0;
	read_split(reader, json_get_object(reader, object, "class_cpus"), class_names,
		   point.class_cpus, CLASS_COUNT);
	read_split(reader, json_get_object(reader, object, "width_cpus"), width_names,
		   point.width_cpus, WIDTH_COUNT);
	return point;
}

static void read_mark(struct json_reader *reader, const cJSON *object, struct history_mark *mark)
{
	JSON_GET_TEXT(reader, object, "id", mark->id);
	mark->kind = (uint8_t)JSON_GET_NAME(reader, object, "kind", kind_names);
	mark->severity = (uint8_t)JSON_GET_NAME(reader, object, "severity", severity_names);
	JSON_GET_TEXT(reader, object, "workload", mark->workload);
	mark->start_ns = json_get_time(reader, object, "start");
	mark->end_ns = json_get_time(reader, object, "end");
	mark->active = json_is_true(object, "active");
}

int history_merge_json_point(struct history *history, const cJSON *object)
{
	struct json_reader reader = { 0 };
	struct history_point point = read_point(&reader, object);

	if (reader.failed)
		return -EBADMSG;
	history_merge_point(history, &point);
	return 0;
}

int history_merge_json_start(struct history *history, const cJSON *object)
{
	struct json_reader reader = { 0 };
	uint64_t time_ns = json_get_time(&reader, object, "time");

	if (reader.failed)
		return -EBADMSG;
	history_merge_start(history, time_ns);
	return 0;
}

int history_merge_json_mark(struct history *history, const cJSON *object)
{
	struct json_reader reader = { 0 };
	struct history_mark mark = { 0 };

	read_mark(&reader, object, &mark);
	if (reader.failed)
		return -EBADMSG;
	history_merge_mark(history, &mark);
	return 0;
}
