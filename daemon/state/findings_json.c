#include "daemon/state/findings_json.h"

#include "daemon/formats/json/json.h"

#include <errno.h>

/* The state file has room for this many at their largest. */
#define STORED_MAX 512

cJSON *finding_table_to_json(const struct finding_table *table)
{
	CLEANUP(cJSON_Deletep) cJSON *array = cJSON_CreateArray();
	CLEANUP(freep) struct finding *findings = calloc(table->count + 1, sizeof(*findings));
	if (!array || !findings)
		return NULL;

	size_t count = finding_table_list(table, findings);
	for (size_t i = 0; i < MIN(count, STORED_MAX); i++)
		if (!cJSON_AddItemToArray(array, json_finding(table->strings, &findings[i])))
			return NULL;
	return MOVE(array);
}

int finding_table_from_json(struct finding_table *table, const cJSON *array, uint64_t now_ns)
{
	const cJSON *object;

	if (!cJSON_IsArray(array) || cJSON_GetArraySize(array) > STORED_MAX)
		return -EBADMSG;
	cJSON_ArrayForEach(object, array) {
		struct finding finding;

		int r = json_read_finding(object, table->strings, &finding);
		if (r >= 0)
			r = finding_table_restore(table, &finding, now_ns);
		if (r < 0)
			return r;
	}
	return 0;
}
