#include "daemon/formats/json/builder.h"
#include "daemon/formats/json/json.h"
#include "daemon/formats/json/parts.h"
#include "tests/unit/unit.h"

#include <vecmond/snapshot.h>

#include <errno.h>
#include <math.h>

#define MORNING_NS (1798192803 * NS_PER_S)

static struct string_table strings;

static struct finding full_finding = {
	.id = "00c0ffee00c0ffee",
	.kind = KIND_DIRTY_UPPER,
	.severity = SEVERITY_CRITICAL,
	.state = STATE_RESOLVED,
	.first_seen_ns = MORNING_NS + 1,
	.last_seen_ns = MORNING_NS + 999999999,
	.resolved_ns = MORNING_NS + 7 * NS_PER_S + 3,
	.silence = "known",
	.owner = { .pid = 4711, .command = "py\"\\<b>", .workload = "train.service" },
	.tid = 4713,
	.thread = "worker",
	.site.offset = UINT64_MAX - 1,
	.suspects[1].offset = 16,
	.suspect_count = 2,
	.evidence = { "saturated", "computed", 412, 210, 199, 1.0 / 3, 0.1 + 0.2, ELEMENT_F32, 2.7,
		      "a", "b" },
	.summary = "runs SSE code with dirty upper halves",
	.advice = "Add vzeroupper.",
};

static string_id intern(const char *text)
{
	return string_intern(&strings, text);
}

__attribute__((constructor)) static void name_full_finding(void)
{
	full_finding.owner.workload_id = intern("/system.slice/train.service");
	full_finding.owner.executable = intern("/bin/py");
	full_finding.site.object = intern("/lib/blas.so");
	full_finding.site.build_id = intern("ab12");
	full_finding.site.symbol = intern("sgemm");
	full_finding.site.instruction = intern("mulps xmm0, xmm1");
	full_finding.suspects[0].object = intern("[anon]");
	full_finding.suspects[1].object = intern("/a");
}

/* Prints and frees a tree. The text is valid until the next call. */
static const char *print(cJSON *tree)
{
	static char text[16384];

	ck_assert(cJSON_PrintPreallocated(tree, text, sizeof(text), false));
	cJSON_Delete(tree);
	return text;
}

static struct snapshot example(void)
{
	static const struct event_record events[] = {
		{ .name = "cpu-clock" },
		{ .name = "flops", .precision = "f64", .width = "256" },
	};
	static const struct count_record counts[] = {
		{ 0, 0, 5e15 + 1, 5e15 + 1, 1 },
		{ 1, 0, 111, 111, 1 },
		{ 130, 1, 2000.5, 1000, 0.5 },
	};
	static const struct group_record groups[] = { { 130, "fp", 2 * NS_PER_S, NS_PER_S } };
	static const struct pmu_record pmus[] = { { .name = "cpu", .precise_level = -1 } };
	static const struct cpu_record cpus[] = { { .cpu = 0 }, { .cpu = 2 }, { .cpu = 130 } };
	static const struct workload_record workloads[] = {
		{ "host", "", .mix.ns[CLASS_FP_FMA][WIDTH_256] = 1500000001 },
	};
	static struct hot_site_record sites[] = {
		[1] = { .class = CLASS_FP_FMA, WIDTH_256, 0.25 }
	};
	static const struct process_record processes[] = {
		{ .owner.pid = 7,
		  .mix.ns = { [CLASS_FP_ADD] = { [WIDTH_64] = 1,
						 [WIDTH_256] = 1,
						 [WIDTH_512] = 1 } },
		  .first_site = 1,
		  .site_count = 1 },
		{ .owner.pid = 8 },
	};

	sites[0].site.symbol = intern("another");
	sites[1].site.symbol = intern("kernel");
	return (struct snapshot){
		.strings = strings,
		.counters = { events, 2, counts, 3, groups, 1, pmus, 1 },
		.cpus = cpus,
		.cpu_count = 3,
		.workloads = workloads,
		.workload_count = 1,
		.processes = processes,
		.process_count = 2,
		.hot_sites = sites,
		.hot_site_count = 2,
		.findings = &full_finding,
		.finding_count = 1,
	};
}

static cJSON *json_finding(const struct string_table *table, const struct finding *finding)
{
	struct json_builder json = json_start();

	json_put_finding(&json, table, finding);
	return json_finish(&json);
}

START_TEST(numbers_keep_every_digit)
{
	struct json_builder json = json_start();

	json_open_array(&json, "n");
	json_put_integer(&json, NULL, 0);
	json_put_integer(&json, NULL, UINT64_MAX);
	json_put_seconds(&json, NULL, 0);
	json_put_seconds(&json, NULL, 50);
	json_put_seconds(&json, NULL, 10 * NS_PER_S);
	json_put_seconds(&json, NULL, UINT64_MAX);
	json_put_number(&json, NULL, 0.1);
	json_put_number(&json, NULL, -2);
	json_put_number(&json, NULL, 0x1p64);
	json_put_number(&json, NULL, INFINITY);
	json_put_estimate(&json, NULL, 2.0 / 3);
	json_put_estimate(&json, NULL, NAN);
	json_close(&json);
	ck_assert_str_eq(print(json_finish(&json)),
			 "{\"n\":[0,18446744073709551615,0,0.00000005,10,18446744073.709551615,0.1,"
			 "-2,1.8446744073709552e+19,null,0.6667,null]}");
}
END_TEST

START_TEST(a_finding_survives_the_trip_through_text)
{
	CLEANUP(cJSON_Deletep) cJSON *built = json_finding(&strings, &full_finding);
	const char *text = print(json_finding(&strings, &full_finding));
	CLEANUP(cJSON_Deletep) cJSON *parsed = cJSON_Parse(text);
	struct finding back;

	ck_assert_str_has(text, "\"first_seen\":\"2026-12-25T10:00:03Z\"");
	ck_assert_int_eq(json_read_finding(built, &strings, &back), 0);
	ck_assert_mem_eq(&back, &full_finding, sizeof(back));
	ck_assert_int_eq(json_read_finding(parsed, &strings, &back), 0);
	ck_assert_mem_eq(&back, &full_finding, sizeof(back));
}
END_TEST

START_TEST(a_damaged_finding_is_refused)
{
	static const char *const damage[][2] = {
		{ "id", "null" },	{ "kind", "\"purple\"" },
		{ "pid", "-1" },	{ "pid", "1e10" },
		{ "command", "7" },	{ "site", "[]" },
		{ "suspects", "[1]" },	{ "first_seen_ns", "\"-1\"" },
		{ "severity", "null" }, { "last_seen_ns", "\"99999999999999999999\"" },
	};
	struct finding back;

	for (size_t i = 0; i < ARRAY_LEN(damage); i++) {
		CLEANUP(cJSON_Deletep)
		cJSON *tree = cJSON_Parse(print(json_finding(&strings, &full_finding)));

		cJSON_ReplaceItemInObject(tree, damage[i][0], cJSON_Parse(damage[i][1]));
		ck_assert_msg(json_read_finding(tree, &strings, &back) == -EBADMSG, "%s",
			      damage[i][0]);
	}
	ck_assert_int_eq(json_read_finding(NULL, &strings, &back), -EBADMSG);
}
END_TEST

START_TEST(what_is_unknown_is_null)
{
	struct snapshot snapshot = example();
	const char *text = print(json_finding(&strings, &(struct finding){ .id = "1" }));

	ck_assert_str_has(text, "\"offset\":null");
	ck_assert_str_has(text, "\"element\":null,\"slowdown\":null");
	ck_assert_str_has(print(json_cpus(&snapshot)), "\"precise_level\":null,\"peak_f64\":null");
	ck_assert_str_has(print(json_processes(&snapshot)),
			  "{\"none\":null,\"scalar\":null,\"128\":null,\"256\":null,\"512\":null}");
}
END_TEST

START_TEST(width_shares_sum_to_one_and_keep_the_common_keys)
{
	struct snapshot snapshot = example();
	const char *text = print(json_processes(&snapshot));

	ck_assert_str_has(text,
			  "\"width_share\":{\"none\":0,\"scalar\":0,\"64\":0.333333,\"128\":0,"
			  "\"256\":0.333334,\"512\":0.333333}");
	ck_assert_str_has(text, "\"symbol\":\"kernel\"");
	ck_assert_ptr_null(strstr(text, "\"another\""));
}
END_TEST

START_TEST(each_cpu_gets_its_own_counts)
{
	struct snapshot snapshot = example();
	const char *text = print(json_cpus(&snapshot));

	ck_assert_str_has(text, "[{\"name\":\"cpu-clock\",\"value\":5000000000000001,");
	ck_assert_str_has(text, "\"cpu\":2,\"socket\":0,\"core\":0,\"online\":false,");
	ck_assert_ptr_eq(strstr(strstr(text, "\"cpu\":2"), "\"events\":"),
			 strstr(text, "\"events\":[],"));
	ck_assert_str_has(
		strstr(text, "\"cpu\":130"),
		"[{\"name\":\"flops\",\"precision\":\"f64\",\"width\":\"256\","
		"\"value\":2000.5,\"raw\":1000,\"coverage\":0.5}],\"groups\":[{\"name\":\"fp\"");
}
END_TEST

START_TEST(the_status_tells_no_more_of_a_finding_than_the_metrics_do)
{
	struct snapshot snapshot = example();
	struct finding active = full_finding;

	ck_assert_str_has(print(json_status(&snapshot)), "\"active_findings\":[]");
	active.state = STATE_ACTIVE;
	snapshot.findings = &active;
	ck_assert_str_has(
		print(json_status(&snapshot)),
		"[{\"kind\":\"dirty-upper\",\"severity\":\"critical\","
		"\"workload\":\"train.service\",\"command\":null,\"job\":null,\"user\":null,"
		"\"first_seen\":\"2026-12-25T10:00:03Z\"}]");
}
END_TEST

static long allocations_left, live_allocations;

static void *failing_malloc(size_t size)
{
	if (allocations_left-- == 0)
		return NULL;
	live_allocations++;
	return malloc(size);
}

static void counting_free(void *memory)
{
	live_allocations -= memory != NULL;
	free(memory);
}

START_TEST(any_failed_allocation_gives_no_tree_and_no_leak)
{
	cJSON *(*const routes[])(const struct snapshot *) = {
		json_status, json_cpus, json_workloads, json_processes, json_findings,
	};
	struct snapshot snapshot = example();

	cJSON_InitHooks(&(cJSON_Hooks){ failing_malloc, counting_free });
	for (size_t i = 0; i < ARRAY_LEN(routes); i++) {
		bool failed = true;

		for (long n = 0; failed; n++) {
			allocations_left = n;
			cJSON *tree = routes[i](&snapshot);

			failed = allocations_left < 0;
			ck_assert(failed == !tree);
			cJSON_Delete(tree);
			ck_assert_int_eq(live_allocations, 0);
		}
	}
	cJSON_InitHooks(NULL);
}
END_TEST

UNIT_SUITE("json", numbers_keep_every_digit, a_finding_survives_the_trip_through_text,
	   a_damaged_finding_is_refused, what_is_unknown_is_null,
	   width_shares_sum_to_one_and_keep_the_common_keys, each_cpu_gets_its_own_counts,
	   the_status_tells_no_more_of_a_finding_than_the_metrics_do,
	   any_failed_allocation_gives_no_tree_and_no_leak)
