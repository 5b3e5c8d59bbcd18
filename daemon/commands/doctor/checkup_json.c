#include "daemon/commands/doctor/checkup.h"

#include "daemon/commands/output.h"
#include "daemon/formats/json/parts.h"

#include <math.h>

static void put_proof(struct json_builder *json, const struct proof_of_sampling *proof)
{
	json_open_object(json, "proof");
	json_put_bool(json, "caught", proof->caught);
	json_put_integer(json, "samples", proof->samples);
	json_put_integer(json, "hits", proof->hits);
	json_put_known_text(json, "instruction", proof->instruction);
	json_close(json);
}

static void put_operations(struct json_builder *json, const char *key,
			   const double counts[static PROVED_OPERATIONS])
{
	json_open_object(json, key);
	for (unsigned i = 0; i < PROVED_OPERATIONS; i++)
		json_put_number(json, operation_names[i], round(counts[i]));
	json_close(json);
}

static void put_estimate_proof(struct json_builder *json, const struct checkup *checkup)
{
	const struct estimate_proof *proof = &checkup->estimate;

	if (!checkup->stat[SOURCE_ESTIMATES].up)
		return json_put_null(json, "estimate_proof");
	json_open_object(json, "estimate_proof");
	json_put_bool(json, "holds", estimate_proof_holds(proof));
	json_put_integer(json, "tries", proof->tries);
	put_operations(json, "done", proof->done);
	put_operations(json, "estimated", proof->estimated);
	json_put_number(json, "counted_flops", round(proof->counted_flops));
	json_close(json);
}

static void put_check(struct json_builder *json, const struct counter_check *check)
{
	json_open_object(json, NULL);
	json_put_text(json, "event", check->event.name);
	json_put_known_text(json, "precision", check->event.precision);
	json_put_known_text(json, "width", check->event.width);
	json_put_text(json, "pmu", check->event.pmu);
	json_put_text(json, "quality", check->event.quality);
	json_put_bool(json, "passed", check->passed);
	json_put_known_text(json, "reason", check->problem.reason);
	if (check->counted) {
		json_put_text(json, "loop", check->loop);
		json_put_number(json, check->at_least ? "at_least" : "expected", check->expected);
		json_put_number(json, "counted", check->count);
	}
	json_close(json);
}

int checkup_print_json(const struct checkup *checkup, FILE *stream)
{
	struct json_builder json = json_start();

	json_put_text(&json, "version", PACKAGE_VERSION);
	json_put_bool(&json, "ok", checkup_is_good(checkup));
	json_put_text(&json, "microarch", checkup->microarch);
	json_put_text(&json, "kernel", checkup->kernel);
	json_put_integer(&json, "cpus", checkup->cpus);
	json_put_integer(&json, "uid", checkup->uid);
	json_put_number(&json, "perf_event_paranoid", checkup->paranoid);
	json_put_bool(&json, "lockdown", checkup->locked_down);
	json_put_sources(&json, "sources", checkup->daemon);
	json_open_object(&json, "listen");
	json_put_bool(&json, "up", checkup->listen.up);
	json_put_fields(&json, problem_fields, &checkup->listen.problem);
	json_close(&json);
	json_put_sources(&json, "stat_sources", checkup->stat);
	put_proof(&json, &checkup->proof);
	put_estimate_proof(&json, checkup);
	json_open_array(&json, "checks");
	for (size_t i = 0; i < checkup->check_count; i++)
		put_check(&json, &checkup->checks[i]);
	json_close(&json);
	return json_print(json_finish(&json), stream);
}
