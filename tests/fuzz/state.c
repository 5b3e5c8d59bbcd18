/* The stored files: whatever loads must save as something that loads again, whole. */
#include "daemon/analysis/baselines.h"
#include "daemon/analysis/finding_table.h"
#include "daemon/analysis/jobs.h"
#include "daemon/formats/json/json.h"
#include "daemon/history/history_ring.h"
#include "daemon/state/stored.h"

#include <assert.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* Returns the number of records that loaded, and their text. */
static int load_and_save(const struct stored_file *file, const char *text, size_t size, char **ret)
{
	const struct document_format format = { file->version, NULL, file->mib_max,
						file->values_max };
	CLEANUP(fclosep) FILE *stream = fmemopen((char *)text, size, "r");
	CLEANUP(cJSON_Deletep) cJSON *root = NULL;
	struct problem problem;

	if (!stream || document_read(stream, &format, &problem, &root) < 0)
		return -1;

	CLEANUP(baselines_done) struct baselines baselines = { 0 };
	CLEANUP(string_table_done) struct string_table strings = { 0 };
	CLEANUP(finding_table_done) struct finding_table findings;
	CLEANUP(freep) struct history *history = history_new();
	CLEANUP(jobs_done) struct jobs jobs;
	const struct memory memory = { &baselines, &findings, &jobs, history };

	finding_table_init(&findings, &strings, NULL);
	jobs_init(&jobs, &strings, NULL);
	stored_merge(file, &memory, root);
	return stored_render(file, &memory, 0, ret);
}

/* As a report of `stat` is read. */
static void read_one_member(const uint8_t *data, size_t size)
{
	const struct document_format format = { 1, "baselines", 1, 1000 };
	CLEANUP(fclosep) FILE *stream = fmemopen((uint8_t *)data, size, "r");
	CLEANUP(cJSON_Deletep) cJSON *root = NULL;
	struct problem problem;

	if (stream && document_read(stream, &format, &problem, &root) > 0)
		assert(cJSON_GetArraySize(cJSON_GetObjectItemCaseSensitive(root, "findings")) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	for (size_t i = 0; i < stored_file_count; i++) {
		CLEANUP(freep) char *saved = NULL;
		CLEANUP(freep) char *again = NULL;

		int count = load_and_save(&stored_files[i], (const char *)data, size, &saved);
		if (count >= 0 &&
		    load_and_save(&stored_files[i], saved, strlen(saved), &again) != count)
			abort();
	}
	read_one_member(data, size);
	return 0;
}
