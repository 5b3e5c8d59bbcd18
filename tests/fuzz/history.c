/* The stored history and a stored finding: whatever loads must be usable, and load again. */
#include "daemon/history/history.h"
#include "daemon/formats/json/json.h"

#include <vecmond/snapshot.h>

#include <assert.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void try_history(const cJSON *root)
{
	CLEANUP(freep) struct history *history = history_new();
	CLEANUP(freep) struct history *copy = history_new();
	struct snapshot snapshot = { .status.time_ns = 1798192800 * NS_PER_S };

	int r = json_read_history(root, history);
	assert(history_valid(history, history_size()));
	if (r < 0)
		return;

	CLEANUP(cJSON_Deletep) cJSON *again = json_history(history);
	assert(json_read_history(again, copy) == 0);

	for (int step = 0; step < 2; step++) {
		history_record(history, &snapshot);
		snapshot.status.monotonic_ns += 10 * NS_PER_S;
	}
	assert(history_valid(history, history_size()));
}

static void try_finding(const cJSON *root)
{
	struct finding finding;

	if (json_read_finding(root, &finding) < 0)
		return;

	CLEANUP(cJSON_Deletep) cJSON *again = json_finding(&finding);
	assert(json_read_finding(again, &finding) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(cJSON_Deletep) cJSON *root = cJSON_ParseWithLength((const char *)data, size);

	try_history(root);
	try_finding(root);
	return 0;
}
