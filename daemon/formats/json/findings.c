/* A finding as JSON, and back. The state file stores this form. */
#include "daemon/formats/json/json.h"
#include "daemon/formats/json/parts.h"
#include "daemon/formats/json/silence.h"

#include <vecmond/snapshot.h>

#include <errno.h>

void json_put_finding(struct json_builder *json, const struct string_table *strings,
		      const struct finding *finding)
{
	char section[SILENCE_SECTION_SIZE];

	json->strings = strings;
	json_put_fields(json, finding_fields, finding);
	silence_section(strings, finding, section);
	json_put_text(json, "silence_section", section);
}

cJSON *json_findings(const struct snapshot *snapshot)
{
	struct json_builder json = json_start();

	json_open_array(&json, "findings");
	for (size_t i = 0; i < snapshot->finding_count; i++) {
		if (owner_is_concealed(&snapshot->findings[i].owner))
			continue;
		json_open_object(&json, NULL);
		json_put_finding(&json, &snapshot->strings, &snapshot->findings[i]);
		json_close(&json);
	}
	json_close(&json);
	return json_finish(&json);
}

int json_read_finding(const cJSON *object, struct string_table *strings, struct finding *ret)
{
	struct json_reader reader = { .strings = strings };
	struct finding finding = { 0 };

	json_get_fields(&reader, object, finding_fields, &finding);
	if (reader.out_of_memory)
		return -ENOMEM;
	if (reader.failed || !finding.id[0])
		return -EBADMSG;
	*ret = finding;
	return 0;
}
