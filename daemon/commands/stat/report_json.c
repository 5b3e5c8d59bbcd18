#include "daemon/commands/stat/report.h"

#include "daemon/commands/output.h"
#include "daemon/commands/stat/changes_report.h"
#include "daemon/commands/stat/origin_report.h"
#include "daemon/formats/json/json.h"
#include "daemon/formats/json/operations.h"
#include "daemon/formats/json/parts.h"
#include "daemon/profiles/opportunities.h"
#include "daemon/state/baselines_json.h"

#include <errno.h>
#include <math.h>

static void put_event(struct json_builder *json, const struct run_event *event)
{
	const struct task_count *count = &event->count;
	bool has_source = count->counted || event->estimated;

	json_open_object(json, NULL);
	json_put_text(json, "name", count->event.name);
	json_put_known_text(json, "source",
			    event->estimated ? "estimated"
			    : count->counted ? "counted"
					     : "");
	json_put_number(json, "value",
			event->estimated ? round(count->value)
			: count->counted ? count->value
					 : NAN);
	json_put_number(json, "raw", count->counted ? count->raw : NAN);
	json_put_estimate(json, "coverage", has_source ? count->coverage : NAN);
	json_put_estimate(json, "error", event->estimated ? event->error : NAN);
	json_put_known_text(json, "unit", count->event.unit);
	json_put_known_text(json, "pmu", count->event.pmu);
	json_put_known_text(json, "precision", count->event.precision);
	json_put_known_text(json, "width", count->event.width);
	json_put_known_text(json, "reason", count->reason);
	json_put_known_text(json, "remedy", count->remedy);
	json_put_known_text(json, "native", count->event.native);
	json_close(json);
}

static cJSON *build_own_part(const struct stat_report *report)
{
	const struct snapshot *snapshot = report->snapshot;
	struct json_builder json = json_start();
	const struct account *account = report->account;
	struct opportunities opportunities = opportunities_of_all(snapshot);

	json.strings = &snapshot->strings;
	json_put_integer(&json, "format_version", REPORT_FORMAT_VERSION);
	json_put_text(&json, "version", PACKAGE_VERSION);
	json_put_text(&json, "verdict", verdict_names[report_verdict(report).verdict]);
	json_put_seconds(&json, "elapsed_seconds", report->elapsed_ns);
	json_put_seconds(&json, "cpu_seconds", account->cpu_ns);
	json_put_integer(&json, "left_running", report->left_running);
	json_put_known_text(&json, "backend", snapshot->status.sources[SOURCE_REGISTERS].backend);
	json_put_mix_shares(&json, &account->mix);
	json_put_record(&json, "activity_seconds", activity_fields, &account->activity);
	json_put_fields(&json, hot_functions_fields, &account->functions);
	json_put_operations(&json, "operations", &account->operations);
	json_open_array(&json, "events");
	for (size_t i = 0; i < account->event_count; i++)
		put_event(&json, &account->events[i]);
	json_close(&json);
	json_put_fields(&json, opportunities_fields, &opportunities);
	if (report->births)
		origin_put_json(report->births, snapshot, &json);
	if (report->comparison)
		comparison_put_json(report->comparison, &json);
	baselines_to_json(report->baselines, &json);
	return json_finish(&json);
}

/* Moves one member of a route's body into the report. */
static bool add_member_of(cJSON *root, const char *name, cJSON *body)
{
	cJSON *member = cJSON_DetachItemFromObject(body, name);

	cJSON_Delete(body);
	return cJSON_AddItemToObjectCS(root, name, member);
}

int report_print_json(const struct stat_report *report, FILE *stream)
{
	const struct snapshot *snapshot = report->snapshot;
	CLEANUP(cJSON_Deletep) cJSON *root = build_own_part(report);

	if (!root || !add_member_of(root, "processes", json_processes(snapshot)) ||
	    !add_member_of(root, "findings", json_findings(snapshot)))
		return -ENOMEM;
	return json_print(MOVE(root), stream);
}
