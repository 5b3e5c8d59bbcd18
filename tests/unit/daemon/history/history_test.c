#include "daemon/formats/json/json.h"
#include "daemon/history/history_json.h"
#include "tests/unit/unit.h"

#include <vecmond/snapshot.h>
#include <vecmond/text.h>

#include <math.h>

#define MORNING_NS (1798192800 * NS_PER_S)

/* One CPU that spends half its time in 256-bit FMAs, at 2 GFLOP/s, and one that is offline. */
struct scene {
	struct history history;
	struct snapshot snapshot;
	struct cpu_record cpus[2];
	struct count_record counts[3];
	struct finding findings[HISTORY_MARKS + 10];
};

static struct scene *scene_new(uint64_t now_ns)
{
	static const struct event_record events[] = { { .name = "cpu-clock" },
						      { .name = "flops" } };
	struct scene *scene = calloc(1, sizeof(*scene));

	scene->cpus[0].online = true;
	scene->cpus[1].cpu = 1;
	scene->counts[0] = (struct count_record){ .coverage = 1 };
	scene->counts[1] = (struct count_record){ .event = 1, .value = 1e15, .coverage = 0.25 };
	scene->counts[2] = (struct count_record){ .cpu = 1, .event = 1, .value = 1e15 };
	scene->snapshot = (struct snapshot){
		.status = { .time_ns = now_ns, .started_ns = now_ns },
		.counters = { .events = events,
			      .event_count = 2,
			      .counts = scene->counts,
			      .count_count = 3 },
		.cpus = scene->cpus,
		.cpu_count = 2,
		.findings = scene->findings,
	};
	scene->snapshot.status.sources[SOURCE_COUNTERS].up = true;
	scene->snapshot.status.sources[SOURCE_INSTRUCTIONS].up = true;
	return scene;
}

static void run(struct scene *scene, unsigned seconds)
{
	struct snapshot_status *status = &scene->snapshot.status;

	if (!scene->history.started)
		history_record(&scene->history, &scene->snapshot);
	while (seconds--) {
		status->time_ns += NS_PER_S;
		status->monotonic_ns += NS_PER_S;
		if (status->sources[SOURCE_INSTRUCTIONS].up)
			scene->cpus[0].mix.ns[CLASS_FP_FMA][WIDTH_256] += NS_PER_S / 2;
		scene->counts[1].value += 2e9;
		history_record(&scene->history, &scene->snapshot);
	}
}

#define SECRET 1 /* The one string of a scene. */

static struct finding *add_finding(struct scene *scene)
{
	struct finding *finding = &scene->findings[scene->snapshot.finding_count++];

	scene->snapshot.strings = (struct string_table){ (char *)"\0/secret", .size = 9 };
	*finding = (struct finding){
		.severity = SEVERITY_WARNING,
		.first_seen_ns = scene->snapshot.status.time_ns + 5,
		.owner = { 4711, "secret", "train.service", SECRET, SECRET, .script = SECRET },
		.site.object = SECRET,
		.thread = "/secret",
	};
	TEXT_FORMAT(finding->id, "%zu", scene->snapshot.finding_count);
	return finding;
}

static const struct history_point *newest(const struct scene *scene)
{
	return history_point(&scene->history, scene->history.point_count - 1);
}

static char *print(const struct history *history)
{
	CLEANUP(cJSON_Deletep) cJSON *tree = json_history(history);

	return cJSON_PrintUnformatted(tree);
}

START_TEST(a_point_holds_the_rates_of_its_step)
{
	CLEANUP(freep) struct scene *scene = scene_new(MORNING_NS);

	run(scene, 0);
	uint64_t generation = history_generation(&scene->history);
	run(scene, 9);
	ck_assert_uint_eq(history_generation(&scene->history), generation);
	run(scene, 1);
	ck_assert_uint_ne(history_generation(&scene->history), generation);

	CLEANUP(freep) char *text = print(&scene->history);
	ck_assert_str_has(text, "[{\"time\":\"2026-12-25T10:00:10Z\",\"seconds\":10,\"cpus\":1,"
				"\"class_cpus\":{\"fp_fma\":0.5},\"width_cpus\":{\"256\":0.5},"
				"\"flops_per_second\":2000000000,\"coverage\":0.25,"
				"\"flops_source\":\"counted\",\"peak_share\":null}]");
}
END_TEST

START_TEST(sources_that_are_down_give_null_and_not_zero)
{
	CLEANUP(freep) struct scene *scene = scene_new(MORNING_NS);

	memset(scene->snapshot.status.sources, 0, sizeof(scene->snapshot.status.sources));
	run(scene, 10);

	CLEANUP(freep) char *text = print(&scene->history);
	ck_assert_str_has(text, "\"class_cpus\":null,\"width_cpus\":null,"
				"\"flops_per_second\":null,\"coverage\":null");
}
END_TEST

START_TEST(a_series_that_comes_back_is_no_spike)
{
	CLEANUP(freep) struct scene *scene = scene_new(MORNING_NS);

	scene->snapshot.counters.count_count = 2;
	run(scene, 10);
	scene->snapshot.counters.count_count = 3;
	run(scene, 10);
	ck_assert(isnan(newest(scene)->flops_per_second));
	run(scene, 10);
	ck_assert_float_eq(newest(scene)->flops_per_second, 2e9f);
}
END_TEST

START_TEST(the_ring_keeps_one_hour)
{
	CLEANUP(freep) struct scene *scene = scene_new(MORNING_NS);

	run(scene, 3 * 3600);
	ck_assert_uint_eq(newest(scene)->time_ns, MORNING_NS + 3 * HISTORY_SPAN_NS);
	ck_assert_uint_eq(history_point(&scene->history, 0)->time_ns,
			  MORNING_NS + 2 * HISTORY_SPAN_NS);
	ck_assert_uint_eq(scene->history.start_count, 0);
}
END_TEST

START_TEST(points_stay_in_order_when_the_clock_is_set_back)
{
	CLEANUP(freep) struct scene *scene = scene_new(MORNING_NS);

	run(scene, 100);
	scene->snapshot.status.time_ns -= 55 * NS_PER_S;
	run(scene, 10);
	ck_assert_uint_eq(scene->history.point_count, 6);
	ck_assert_float_eq(newest(scene)->class_cpus[CLASS_FP_FMA], 0.5f);
}
END_TEST

START_TEST(findings_are_marked_without_their_details)
{
	CLEANUP(freep) struct scene *scene = scene_new(MORNING_NS);
	struct finding *finding = add_finding(scene);

	add_finding(scene)->state = STATE_SILENCED;
	run(scene, 20);
	finding->state = STATE_RESOLVED;
	finding->severity = SEVERITY_INFO;
	finding->last_seen_ns = MORNING_NS + 17 * NS_PER_S;
	run(scene, 20);

	CLEANUP(freep) char *text = print(&scene->history);
	ck_assert_str_has(text,
			  "\"findings\":[{\"id\":\"1\",\"kind\":\"nan\",\"severity\":\"warning\","
			  "\"workload\":\"train.service\",\"start\":\"2026-12-25T10:00:00Z\","
			  "\"end\":\"2026-12-25T10:00:17Z\",\"active\":false}]");
	ck_assert_ptr_null(memmem(&scene->history, history_size(), "secret", 6));
}
END_TEST

START_TEST(a_flood_of_findings_keeps_the_leading_ones)
{
	CLEANUP(freep) struct scene *scene = scene_new(MORNING_NS);

	for (size_t i = 0; i < ARRAY_LEN(scene->findings); i++)
		add_finding(scene);
	run(scene, 30);
	ck_assert_uint_eq(scene->history.mark_count, HISTORY_MARKS);
	for (size_t i = 0; i < HISTORY_MARKS; i++) {
		ck_assert_str_eq(scene->history.marks[i].id, scene->findings[i].id);
		ck_assert(scene->history.marks[i].active);
	}
}
END_TEST

START_TEST(a_restart_keeps_the_hour_and_adds_a_mark)
{
	CLEANUP(freep) struct scene *first = scene_new(MORNING_NS);
	CLEANUP(freep) struct scene *second = scene_new(MORNING_NS + 60 * NS_PER_S);

	*add_finding(second) = *add_finding(first);
	run(first, 30);
	CLEANUP(cJSON_Deletep) cJSON *stored = json_history(&first->history);
	const cJSON *record;
	cJSON_ArrayForEach(record, cJSON_GetObjectItem(stored, "points"))
		ck_assert_int_eq(history_merge_json_point(&second->history, record), 0);
	cJSON_ArrayForEach(record, cJSON_GetObjectItem(stored, "starts"))
		ck_assert_int_eq(history_merge_json_start(&second->history, record), 0);
	cJSON_ArrayForEach(record, cJSON_GetObjectItem(stored, "findings"))
		ck_assert_int_eq(history_merge_json_mark(&second->history, record), 0);

	CLEANUP(freep) char *saved = print(&first->history);
	CLEANUP(freep) char *loaded = print(&second->history);
	ck_assert_str_eq(loaded, saved);

	run(second, 10);
	ck_assert_uint_eq(second->history.point_count, 4);
	ck_assert_uint_eq(second->history.start_count, 2);
	ck_assert_uint_eq(second->history.mark_count, 1);
}
END_TEST

START_TEST(bytes_that_would_be_read_out_of_bounds_are_not_valid)
{
	CLEANUP(freep) struct history *history = history_new();

	history->mark_count = 1;
	ck_assert(history_valid(history, history_size()));
	ck_assert(!history_valid(history, history_size() - 1));
	history->marks[0].kind = KIND_COUNT;
	ck_assert(!history_valid(history, history_size()));
	history->mark_count = 0;
	history->point_count = HISTORY_POINTS + 1;
	ck_assert(!history_valid(history, history_size()));
}
END_TEST

UNIT_SUITE("history", a_point_holds_the_rates_of_its_step,
	   sources_that_are_down_give_null_and_not_zero, a_series_that_comes_back_is_no_spike,
	   the_ring_keeps_one_hour, points_stay_in_order_when_the_clock_is_set_back,
	   findings_are_marked_without_their_details, a_flood_of_findings_keeps_the_leading_ones,
	   a_restart_keeps_the_hour_and_adds_a_mark,
	   bytes_that_would_be_read_out_of_bounds_are_not_valid)
