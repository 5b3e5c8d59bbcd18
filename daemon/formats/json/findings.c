/* A finding as JSON, and back. The state file stores this form, so it must hold every field. */
#include "daemon/formats/json/json.h"
#include "daemon/formats/json/parts.h"
#include "daemon/formats/json/reader.h"
#include "daemon/formats/json/silence.h"

#include <vecmond/snapshot.h>

#include <errno.h>
#include <float.h>
#include <inttypes.h>

#define COUNT_MAX 0x1p63

/* As a string, because most JSON parsers would round so large a number. */
static void put_exact_time(struct json_builder *json, const char *key, uint64_t ns)
{
	char text[24] = "";

	if (ns > 0)
		snprintf(text, sizeof(text), "%" PRIu64, ns);
	json_put_known_text(json, key, text);
}

static void put_times(struct json_builder *json, const struct finding *finding)
{
	json_put_time(json, "first_seen", finding->first_seen_ns);
	json_put_time(json, "last_seen", finding->last_seen_ns);
	json_put_time(json, "resolved", finding->resolved_ns);
	put_exact_time(json, "first_seen_ns", finding->first_seen_ns);
	put_exact_time(json, "last_seen_ns", finding->last_seen_ns);
	put_exact_time(json, "resolved_ns", finding->resolved_ns);
}

static void put_sites(struct json_builder *json, const struct finding *finding)
{
	json_open_object(json, "site");
	json_put_site(json, &finding->site);
	json_close(json);

	json_open_array(json, "suspects");
	for (uint32_t i = 0; i < finding->suspect_count; i++) {
		json_open_object(json, NULL);
		json_put_site(json, &finding->suspects[i]);
		json_close(json);
	}
	json_close(json);
}

static void put_evidence(struct json_builder *json, const struct evidence *evidence)
{
	json_open_object(json, "evidence");
	json_put_known_text(json, "rule", evidence->rule);
	json_put_known_number(json, "samples", (double)evidence->samples);
	json_put_known_number(json, "eligible", (double)evidence->eligible);
	json_put_known_number(json, "hits", (double)evidence->hits);
	json_put_known_number(json, "lane_share", evidence->lane_share);
	json_put_known_number(json, "time_share", evidence->time_share);
	json_put_known_text(json, "element",
			    evidence->element == ELEMENT_NONE ? ""
							      : element_names[evidence->element]);
	json_put_known_number(json, "slowdown", evidence->slowdown);
	json_put_known_text(json, "before", evidence->before);
	json_put_known_text(json, "after", evidence->after);
	json_close(json);
}

static void put_finding(struct json_builder *json, const struct finding *finding)
{
	char section[SILENCE_SECTION_SIZE];

	json_put_text(json, "id", finding->id);
	json_put_text(json, "kind", kind_names[finding->kind]);
	json_put_text(json, "severity", severity_names[finding->severity]);
	json_put_text(json, "state", state_names[finding->state]);
	json_put_known_text(json, "silence", finding->silence);
	put_times(json, finding);
	json_put_owner(json, &finding->owner);
	json_put_known_number(json, "tid", finding->tid);
	json_put_known_text(json, "thread", finding->thread);
	put_sites(json, finding);
	put_evidence(json, &finding->evidence);
	json_put_text(json, "summary", finding->summary);
	json_put_text(json, "advice", finding->advice);
	silence_section(finding, section);
	json_put_text(json, "silence_section", section);
}

cJSON *json_finding(const struct finding *finding)
{
	struct json_builder json = json_start();

	put_finding(&json, finding);
	return json_finish(&json);
}

cJSON *json_findings(const struct snapshot *snapshot)
{
	struct json_builder json = json_start();

	json_open_array(&json, "findings");
	for (size_t i = 0; i < snapshot->finding_count; i++) {
		json_open_object(&json, NULL);
		put_finding(&json, &snapshot->findings[i]);
		json_close(&json);
	}
	json_close(&json);
	return json_finish(&json);
}

static void read_sites(struct json_reader *reader, const cJSON *object, struct finding *finding)
{
	const cJSON *suspects = json_get_array(reader, object, "suspects"), *suspect;

	json_get_site(reader, json_get_object(reader, object, "site"), &finding->site);
	cJSON_ArrayForEach(suspect, suspects)
		if (finding->suspect_count < SUSPECTS_MAX)
			json_get_site(reader, suspect,
				      &finding->suspects[finding->suspect_count++]);
}

static void read_evidence(struct json_reader *reader, const cJSON *object,
			  struct evidence *evidence)
{
	JSON_GET_TEXT(reader, object, "rule", evidence->rule);
	evidence->samples = (uint64_t)json_get_known_number(reader, object, "samples", COUNT_MAX);
	evidence->eligible = (uint64_t)json_get_known_number(reader, object, "eligible", COUNT_MAX);
	evidence->hits = (uint64_t)json_get_known_number(reader, object, "hits", COUNT_MAX);
	evidence->lane_share = json_get_known_number(reader, object, "lane_share", DBL_MAX);
	evidence->time_share = json_get_known_number(reader, object, "time_share", DBL_MAX);
	if (json_has(object, "element"))
		evidence->element = JSON_GET_NAME(reader, object, "element", element_names);
	evidence->slowdown = json_get_known_number(reader, object, "slowdown", DBL_MAX);
	JSON_GET_TEXT(reader, object, "before", evidence->before);
	JSON_GET_TEXT(reader, object, "after", evidence->after);
}

int json_read_finding(const cJSON *object, struct finding *ret)
{
	struct json_reader reader = { 0 };
	struct finding finding = { 0 };

	JSON_GET_TEXT(&reader, object, "id", finding.id);
	finding.kind = JSON_GET_NAME(&reader, object, "kind", kind_names);
	finding.severity = JSON_GET_NAME(&reader, object, "severity", severity_names);
	finding.state = JSON_GET_NAME(&reader, object, "state", state_names);
	JSON_GET_TEXT(&reader, object, "silence", finding.silence);
	finding.first_seen_ns = json_get_bits(&reader, object, "first_seen_ns");
	finding.last_seen_ns = json_get_bits(&reader, object, "last_seen_ns");
	finding.resolved_ns = json_get_bits(&reader, object, "resolved_ns");
	json_get_owner(&reader, object, &finding.owner);
	finding.tid = (uint32_t)json_get_known_number(&reader, object, "tid", UINT32_MAX);
	JSON_GET_TEXT(&reader, object, "thread", finding.thread);
	read_sites(&reader, object, &finding);
	read_evidence(&reader, json_get_object(&reader, object, "evidence"), &finding.evidence);
	JSON_GET_TEXT(&reader, object, "summary", finding.summary);
	JSON_GET_TEXT(&reader, object, "advice", finding.advice);
	if (reader.failed || !finding.id[0])
		return -EBADMSG;

	*ret = finding;
	return 0;
}
