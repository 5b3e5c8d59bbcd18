/* A snapshot as it crosses to the server: whatever decodes must render as valid text. */
#include "daemon/formats/json/json.h"
#include "daemon/formats/metrics/metrics.h"
#include "daemon/formats/metrics/totals.h"
#include "daemon/server/viewer.h"
#include "daemon/wire/snapshot_wire.h"
#include "tests/fakes/sample_snapshot.h"
#include "tests/fuzz/damage.h"

#include <string.h>
#include <unistr.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void try_metrics(const struct snapshot *snapshot, enum format format)
{
	CLEANUP(freep) char *text = NULL;
	size_t size;

	assert(metrics_render(snapshot, &(struct server_totals){ 0 }, format, &text, &size) == 0);
	assert(strlen(text) == size && !u8_check((const uint8_t *)text, size));
	/* A name that broke out of its quotes would start a line of its own. */
	for (const char *line = text; *line; line = strchr(line, '\n') + 1)
		assert(*line == '#' || strncmp(line, "vecmond_", 8) == 0 ||
		       strncmp(line, "process_", 8) == 0);
}

static void try_json(cJSON *tree)
{
	CLEANUP(freep) char *text = cJSON_PrintUnformatted(tree);
	CLEANUP(cJSON_Deletep) cJSON *parsed = cJSON_Parse(text);

	assert(parsed && !u8_check((const uint8_t *)text, strlen(text)));
	cJSON_Delete(tree);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(sample_freep) struct sample *sample = sample_new(2, 1);
	CLEANUP(shared_buffer_close) struct shared_buffer buffer = { 0 };
	CLEANUP(freep) struct buffer_copy *copy = NULL;
	struct snapshot snapshot;

	assert(shared_buffer_open("fuzz", &buffer) == 0 &&
	       snapshot_post(&buffer, &sample->snapshot) == 0);
	damage_buffer(&buffer, data, size);
	if (shared_buffer_read(&buffer, &copy) < 0 || snapshot_decode(copy, &snapshot) < 0)
		return 0;

	snapshot_filter(&snapshot, (struct viewer){ .role = size / 2 % 3 });
	try_metrics(&snapshot, size % 2 ? FORMAT_TEXT : FORMAT_OPENMETRICS);
	try_json(json_status(&snapshot));
	try_json(json_cpus(&snapshot));
	try_json(json_workloads(&snapshot));
	try_json(json_processes(&snapshot));
	try_json(json_findings(&snapshot));
	try_json(json_jobs(&snapshot, NULL));
	return 0;
}
