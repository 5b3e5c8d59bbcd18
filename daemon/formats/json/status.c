/* /api/v1/status: the host, its sources and vecmond's own state. */
#include "daemon/formats/json/json.h"
#include "daemon/formats/json/parts.h"

#include <vecmond/snapshot.h>

#include <math.h>

/* No more than the labels of vecmond_findings_active, since every client may read this. */
static void put_active_findings(struct json_builder *json, const struct snapshot *snapshot)
{
	json_open_array(json, "active_findings");
	for (size_t i = 0; i < snapshot->finding_count; i++) {
		const struct finding *finding = &snapshot->findings[i];

		if (finding->state != STATE_ACTIVE)
			continue;
		json_open_object(json, NULL);
		json_put_text(json, "kind", kind_names[finding->kind]);
		json_put_text(json, "severity", severity_names[finding->severity]);
		json_put_text(json, "workload", finding->owner.workload);
		json_put_known_text(json, "command",
				    snapshot->status.process_labels ? finding->owner.command : "");
		json_put_known_text(json, "job",
				    string_get(&snapshot->strings, finding->owner.job));
		json_put_known_text(json, "user",
				    snapshot->status.process_labels
					    ? string_get(&snapshot->strings, finding->owner.user)
					    : "");
		json_put_time(json, "first_seen", finding->first_seen_ns);
		json_close(json);
	}
	json_close(json);
}

static void put_verdicts(struct json_builder *json, const struct snapshot *snapshot)
{
	json_open_object(json, "processes");
	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
		json_put_integer(json, verdict_names[verdict], snapshot_running(snapshot, verdict));
	json_close(json);
}

static void put_findings_raised(struct json_builder *json, const struct snapshot_status *status)
{
	json_open_object(json, "findings_raised");
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		json_open_object(json, kind_names[kind]);
		for (enum severity severity = 0; severity < SEVERITY_COUNT; severity++)
			json_put_integer(json, severity_names[severity],
					 status->findings_raised[kind][severity]);
		json_close(json);
	}
	json_close(json);
}

static void put_upkeep(struct json_builder *json, const struct snapshot_status *status)
{
	json_open_object(json, "reload");
	json_put_bool(json, "ok", !status->reload_failed);
	json_put_time(json, "loaded", status->reloaded_ns);
	json_put_integer(json, "refused", status->reloads_refused);
	json_put_fields(json, problem_fields,
			status->reload_failed ? &status->reload_problem : &(struct problem){ 0 });
	json_close(json);

	json_open_object(json, "state");
	json_put_bool(json, "ok", !status->state_problem.reason[0]);
	json_put_fields(json, problem_fields, &status->state_problem);
	json_close(json);

	json_open_object(json, "overflows");
	for (enum limit limit = 0; limit < LIMIT_COUNT; limit++)
		json_put_integer(json, limit_names[limit], status->overflows[limit]);
	json_close(json);
}

static void put_costs(struct json_builder *json, const struct snapshot_status *status)
{
	json_open_object(json, "penalties");
	json_put_known_number(json, "denormal", status->penalties.denormal);
	json_put_known_number(json, "dirty_upper", status->penalties.dirty_upper);
	json_close(json);

	json_open_object(json, "usage");
	json_put_seconds(json, "cpu_seconds", status->usage.cpu_ns);
	json_put_known_number(json, "resident_bytes", (double)status->usage.resident_bytes);
	json_put_known_number(json, "open_fds", (double)status->usage.open_fds);
	json_put_known_number(json, "threads", (double)status->usage.threads);
	json_close(json);
}

static void put_arithmetic(struct json_builder *json, const struct host_arithmetic *host)
{
	const struct operations *recent = &host->recent;
	double peak = host->peak_flops > 0 ? round(host->peak_flops) : NAN;

	json_open_object(json, "arithmetic");
	json_put_number(json, "flops_per_second",
			round(operations_count(recent, OPERATION_FLOPS) / host->recent_seconds));
	json_put_known_text(json, "source", operations_source(recent) ?: "");
	json_put_estimate(json, "peak_share", operations_peak_share(recent));
	json_put_estimate(json, "coverage", operations_coverage(recent, OPERATION_FLOPS));
	json_put_estimate(json, "error", operations_error(recent, OPERATION_FLOPS));
	json_put_known_text(json, "reason", operations_reason(recent) ?: "");
	json_open_object(json, "peak_flops_per_core");
	json_put_number(json, "f64", peak);
	json_put_number(json, "f32", 2 * peak);
	json_close(json);
	json_close(json);
}

cJSON *json_status(const struct snapshot *snapshot)
{
	const struct snapshot_status *status = &snapshot->status;
	struct json_builder json = json_start();

	json_put_text(&json, "version", PACKAGE_VERSION);
	json_put_fields(&json, status_fields, status);
	json_put_sources(&json, "sources", status->sources);
	json_put_clock(&json, status);
	put_verdicts(&json, snapshot);
	put_active_findings(&json, snapshot);
	put_findings_raised(&json, status);
	put_arithmetic(&json, &status->arithmetic);
	put_upkeep(&json, status);
	put_costs(&json, status);
	return json_finish(&json);
}
