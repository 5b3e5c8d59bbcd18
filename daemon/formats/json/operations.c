#include "daemon/formats/json/operations.h"

#include <float.h>
#include <math.h>
#include <string.h>

/* From the count and the time as they are shown, so that a stored record gives it again. */
static double shown_rate(const struct operations *operations)
{
	struct operations shown = *operations;

	shown.counts[OPERATION_FLOPS] = round(shown.counts[OPERATION_FLOPS]);
	shown.cpu_seconds = round(shown.cpu_seconds * JSON_ESTIMATE_UNITS) / JSON_ESTIMATE_UNITS;
	return round(operations_flops_per_cpu_second(&shown));
}

void json_put_operations(struct json_builder *json, const char *key,
			 const struct operations *operations)
{
	if (!operations_source(operations))
		return json_put_null(json, key);

	json_open_object(json, key);
	json_put_text(json, "source", operations_source(operations));
	for (enum operation operation = 0; operation < OPERATION_COUNT; operation++)
		json_put_number(json, operation_names[operation],
				round(operations_count(operations, operation)));
	json_put_number(json, "flops_per_cpu_second", shown_rate(operations));
	json_put_estimate(json, "peak_share", operations_peak_share(operations));
	json_put_estimate(json, "coverage", operations_coverage(operations, OPERATION_FLOPS));
	json_put_estimate(json, "error", operations_error(operations, OPERATION_FLOPS));
	json_put_known_text(json, "reason", operations_reason(operations) ?: "");
	json_put_estimate(json, "instructions_coverage",
			  operations_coverage(operations, OPERATION_INSTRUCTIONS));
	json_put_estimate(json, "instructions_error",
			  operations_error(operations, OPERATION_INSTRUCTIONS));
	json_put_estimate(json, "cpu_seconds", operations->cpu_seconds);
	json_put_estimate(json, "floating_point_seconds", operations->float_seconds);
	json_close(json);
}

struct operations json_get_operations(struct json_reader *reader, const cJSON *parent,
				      const char *key)
{
	const cJSON *object = json_get_object(reader, parent, key);
	double seconds = json_get_known_number(reader, object, "cpu_seconds", DBL_MAX);
	double error = json_get_known_number(reader, object, "error", DBL_MAX);
	double instructions_error =
		json_get_known_number(reader, object, "instructions_error", DBL_MAX);
	struct operations read = { .cpu_seconds = seconds, .user_seconds = seconds };
	char source[16];

	JSON_GET_TEXT(reader, object, "source", source);
	read.estimated_seconds = strcmp(source, "counted") == 0 ? 0 : seconds;
	read.float_seconds =
		json_get_known_number(reader, object, "floating_point_seconds", DBL_MAX);
	read.covered_seconds =
		read.float_seconds * json_get_known_number(reader, object, "coverage", 1);
	read.replayed_seconds =
		seconds * json_get_known_number(reader, object, "instructions_coverage", 1);
	read.readings = read.float_seconds == 0 && json_has(object, "flops");
	if (json_has(object, "flops"))
		read.peak_seconds = seconds * json_get_number(reader, object, "peak_share", 1);
	for (enum operation operation = 0; operation < OPERATION_COUNT; operation++) {
		if (!(operations_coverage(&read, operation) >= COVERAGE_MIN))
			continue;
		read.counts[operation] =
			json_get_number(reader, object, operation_names[operation], DBL_MAX);
		read.margins[operation] =
			read.counts[operation] *
			(operation < OPERATION_INSTRUCTIONS ? error : instructions_error);
	}
	return read;
}
