/* state.json and saved `stat` reports: whatever loads must save as something that loads again. */
#include "daemon/analysis/analysis.h"
#include "daemon/commands/stat/report.h"
#include "daemon/formats/json/builder.h"
#include "daemon/formats/json/json.h"
#include "daemon/state/baselines_json.h"
#include "daemon/state/findings_json.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static cJSON *through_text(cJSON *tree)
{
	CLEANUP(freep) char *text = cJSON_PrintUnformatted(tree);

	cJSON_Delete(tree);
	return cJSON_Parse(text);
}

static void load_baselines(const char *text, size_t size)
{
	CLEANUP(baselines_done) struct baselines first = { 0 };
	CLEANUP(baselines_done) struct baselines second = { 0 };
	struct problem problem;

	if (report_read_baselines(text, size, &problem, &first) < 0)
		return;

	struct json_builder json = json_start();
	baselines_expire(&first, 20 * 24 * 3600);
	baselines_to_json(&first, &json);
	CLEANUP(cJSON_Deletep) cJSON *saved = through_text(json_finish(&json));
	if (baselines_from_json(&second, saved) < 0 || second.count != first.count)
		abort();
}

static void load_findings(const char *text)
{
	CLEANUP(cJSON_Deletep) cJSON *root = cJSON_Parse(text);
	CLEANUP(string_table_done) struct string_table strings = { 0 };
	CLEANUP(finding_table_done) struct finding_table first;
	CLEANUP(finding_table_done) struct finding_table second;

	finding_table_init(&first, &strings, NULL);
	finding_table_init(&second, &strings, NULL);
	if (finding_table_from_json(&first, cJSON_GetObjectItem(root, "findings"), NS_PER_S) < 0)
		return;

	CLEANUP(cJSON_Deletep) cJSON *saved = through_text(finding_table_to_json(&first));
	if (finding_table_from_json(&second, saved, NS_PER_S) < 0 || second.count != first.count)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) char *text = calloc(1, size + 1);

	if (!text)
		abort();
	memcpy(text, data, size);
	load_baselines(text, size);
	load_findings(text);
	return 0;
}
