/* The stored history and a stored finding: whatever loads must be usable, and load again. */
#include "daemon/formats/json/json.h"
#include "daemon/formats/json/parts.h"
#include "daemon/history/history_json.h"

#include <vecmond/snapshot.h>

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void try_history(const cJSON *root)
{
	CLEANUP(freep) struct history *history = history_new();
	struct snapshot snapshot = { .status.time_ns = 1798192800 * NS_PER_S };
	const cJSON *record;

	cJSON_ArrayForEach(record, cJSON_GetObjectItem(root, "points"))
		history_merge_json_point(history, record);
	cJSON_ArrayForEach(record, cJSON_GetObjectItem(root, "starts"))
		history_merge_json_start(history, record);
	cJSON_ArrayForEach(record, cJSON_GetObjectItem(root, "findings"))
		history_merge_json_mark(history, record);
	assert(history_valid(history, history_size()));
	for (uint32_t i = 1; i < history->point_count; i++)
		assert(history_point(history, i - 1)->time_ns < history_point(history, i)->time_ns);

	for (int step = 0; step < 2; step++) {
		history_record(history, &snapshot);
		snapshot.status.monotonic_ns += 10 * NS_PER_S;
	}
	assert(history_valid(history, history_size()));
}

static void try_finding(const cJSON *root)
{
	CLEANUP(string_table_done) struct string_table strings = { 0 };
	struct finding finding;

	if (json_read_finding(root, &strings, &finding) < 0)
		return;

	struct json_builder json = json_start();
	json_put_finding(&json, &strings, &finding);
	CLEANUP(cJSON_Deletep) cJSON *again = json_finish(&json);
	assert(json_read_finding(again, &strings, &finding) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(cJSON_Deletep) cJSON *root = cJSON_ParseWithLength((const char *)data, size);

	try_history(root);
	try_finding(root);
	return 0;
}
