#include "tests/unit/unit.h"

#include "daemon/formats/metrics/metrics.h"
#include "daemon/formats/metrics/totals.h"
#include "tests/fakes/sample_snapshot.h"

#include <vecmond/event_names.h>
#include <vecmond/text.h>

#define FINDING_LABELS                                                                             \
	"{kind=\"nan\",severity=\"critical\",workload=\"train.service\",job_id=\"\",user=\"\","    \
	"command=\"python3\","                                                                     \
	"object=\"libblas.so\"}"

#define assert_line(line) ck_assert_msg(strstr(text, "\n" line "\n"), "no line %s", line)
#define assert_nothing_has(part) ck_assert_msg(!strstr(text, part), "found %s", part)

/* Frees the scrape before. */
static void render(const struct sample *sample, char **text)
{
	const struct server_totals totals = { 0 };
	size_t size;

	free(*text);
	ck_assert_int_eq(metrics_render(&sample->snapshot, &totals, FORMAT_TEXT, text, &size), 0);
}

static size_t count_of(const char *text, const char *part)
{
	size_t count = 0, length = strlen(part);

	for (; *text; text++)
		count += *text == *part && strncmp(text, part, length) == 0;
	return count;
}

START_TEST(each_event_gets_its_metric_and_labels)
{
	CLEANUP(sample_freep) struct sample *sample = sample_new(2, 1);
	CLEANUP(freep) char *text = NULL;

	render(sample, &text);
	assert_line("vecmond_cycles_total{cpu=\"1\"} 2000");
	assert_line("vecmond_cpu_clock_seconds_total{cpu=\"1\"} 0.000002");
	assert_line("vecmond_flops_total{cpu=\"0\",precision=\"f64\",width=\"256\"} 1000");
	assert_line("vecmond_vec_adds_total{cpu=\"0\",unit=\"uops\"} 1000");
	assert_line("vecmond_fp_assists_total{cpu=\"0\"} 1000");
	assert_line("vecmond_event_total{cpu=\"0\",event=\"cpu/event=0xc7,umask=0x01/\"} 1000");
	assert_line("vecmond_group_running_seconds_total{cpu=\"0\",group=\"fp\"} 1");
	assert_line("vecmond_peak_flops_per_cycle{pmu=\"cpu\",precision=\"f64\"} 16");
	assert_line("vecmond_precise_level{pmu=\"cpu\"} 2");
}
END_TEST

START_TEST(what_was_not_measured_has_no_series)
{
	CLEANUP(sample_freep) struct sample *sample = sample_new(2, 1);
	CLEANUP(freep) char *text = NULL;

	sample->pmu.precise_level = -1;
	sample->cpus[1].sampler.sampled = false;
	render(sample, &text);
	assert_nothing_has("vecmond_vec_divs_total");
	assert_nothing_has("vecmond_precise_level");
	assert_nothing_has("precision=\"f32\"");
	assert_nothing_has("class=\"fp_div\"");
	assert_nothing_has("vecmond_penalty_factor{kind=\"dirty-upper\"}");
	assert_nothing_has("vecmond_register_samples_total{cpu=\"1\"}");
	assert_line("vecmond_register_samples_total{cpu=\"0\"} 0");
	assert_line("vecmond_findings_total{kind=\"inf\",severity=\"info\"} 0");
}
END_TEST

/* In OpenMetrics a counter x_total also takes the name x. */
START_TEST(no_event_takes_the_name_of_another_metric)
{
	struct derived_metric derived;

	for (size_t i = 0; i < event_name_count; i++) {
		if (metric_for_event(&event_names[i]))
			continue;
		metric_derive(&event_names[i], &derived);
		ck_assert(!derived.name[strspn(derived.name,
					       "abcdefghijklmnopqrstuvwxyz0123456789_")]);

		size_t stem = strlen(derived.name) - strlen("_total");
		for (const struct metric *m = metric_table; m < metric_table + metric_count; m++)
			ck_assert_msg(strncmp(m->name, derived.name, stem) != 0 ||
					      (m->name[stem] && strcmp(m->name, derived.name) != 0),
				      "%s is taken", derived.name);
	}
}
END_TEST

START_TEST(event_on_two_pmus_is_one_family)
{
	CLEANUP(sample_freep) struct sample *sample = sample_new(1, 1);
	CLEANUP(freep) char *text = NULL;

	sample->events[SAMPLE_EXTRA] = sample->events[SAMPLE_ASSISTS];
	render(sample, &text);
	ck_assert_uint_eq(count_of(text, "# TYPE vecmond_fp_assists_total"), 1);
	assert_line("vecmond_fp_assists_total{cpu=\"0\"} 2000");
}
END_TEST

START_TEST(cpus_are_summed_to_the_level_of_detail)
{
	CLEANUP(sample_freep) struct sample *sample = sample_new(8, 1);
	CLEANUP(freep) char *text = NULL;

	sample->snapshot.status.detail = DETAIL_CORE;
	render(sample, &text);
	assert_line("vecmond_cycles_total{socket=\"1\",core=\"1\"} 14000");
	assert_nothing_has("{cpu=");

	sample->snapshot.status.detail = DETAIL_SOCKET;
	render(sample, &text);
	assert_line("vecmond_cycles_total{socket=\"0\"} 16000");
	assert_line("vecmond_group_enabled_seconds_total{socket=\"0\",group=\"fp\"} 8");

	sample->snapshot.status.detail = DETAIL_HOST;
	render(sample, &text);
	assert_line("vecmond_cycles_total 36000");
	assert_line("vecmond_sampled_seconds_total{class=\"fp_fma\",width=\"256\"} 12");
	assert_line("vecmond_register_misses_total{reason=\"exited\"} 8");
}
END_TEST

START_TEST(series_of_a_large_host_grow_only_with_its_records)
{
	CLEANUP(sample_freep) struct sample *small = sample_new(4, 1);
	CLEANUP(sample_freep) struct sample *large = sample_new(512, 2000);
	CLEANUP(freep) char *text = NULL;

	render(large, &text);
	ck_assert_uint_eq(count_of(text, "\nvecmond_cycles_total{"), 512);
	ck_assert_uint_eq(count_of(text, "\nvecmond_workload_sampled_seconds_total{"), 2 * 2000);

	/* With the workloads capped and the CPUs summed, size adds no series. */
	large->snapshot.workload_count = 1;
	small->snapshot.status.detail = large->snapshot.status.detail = DETAIL_HOST;
	render(large, &text);
	size_t lines = count_of(text, "\n");
	render(small, &text);
	ck_assert_uint_eq(lines, count_of(text, "\n"));
}
END_TEST

START_TEST(findings_with_equal_labels_share_a_series)
{
	CLEANUP(sample_freep) struct sample *sample = sample_new(1, 1);
	CLEANUP(freep) char *text = NULL;

	sample->findings[1].site.object =
		string_intern(&sample->snapshot.strings, "/opt/libblas.so");
	sample->findings[0].last_seen_ns -= 9 * NS_PER_S;
	render(sample, &text);
	assert_line("vecmond_findings_active" FINDING_LABELS " 2");
	assert_line("vecmond_finding_last_seen_timestamp_seconds" FINDING_LABELS " 1798192800");
}
END_TEST

START_TEST(resolved_finding_is_last_seen_for_five_minutes_unless_muted)
{
	CLEANUP(sample_freep) struct sample *sample = sample_new(1, 1);
	struct finding *finding = &sample->findings[0];
	CLEANUP(freep) char *text = NULL;

	sample->findings[1].state = STATE_SILENCED;
	finding->state = STATE_RESOLVED;
	finding->resolved_ns = sample->snapshot.status.time_ns - 299 * NS_PER_S;
	render(sample, &text);
	assert_nothing_has("vecmond_findings_active");
	assert_line("vecmond_finding_last_seen_timestamp_seconds" FINDING_LABELS " 1798192800");

	TEXT_COPY(finding->silence, "known");
	render(sample, &text);
	assert_nothing_has("train.service");

	finding->silence[0] = '\0';
	finding->resolved_ns -= 2 * NS_PER_S;
	render(sample, &text);
	assert_nothing_has("train.service");
}
END_TEST

START_TEST(process_labels_can_be_left_out)
{
	CLEANUP(sample_freep) struct sample *sample = sample_new(1, 1);
	CLEANUP(freep) char *text = NULL;

	sample->snapshot.status.process_labels = false;
	render(sample, &text);
	assert_nothing_has("command=");
	assert_nothing_has("object=");
	assert_line("vecmond_findings_active{kind=\"nan\",severity=\"critical\","
		    "workload=\"train.service\",job_id=\"\"} 2");
}
END_TEST

/* The label names of a sample line, as the table spells them. */
static void label_names(const char *labels, char *names, size_t size)
{
	names[0] = '\0';
	while (*labels == '{' || *labels == ',') {
		int length = (int)strcspn(++labels, "=");

		text_format(names, size, "%s%s%.*s", names, names[0] ? " " : "", length, labels);
		labels = strchr(labels + length + 2, '"') + 1;
	}
}

START_TEST(every_metric_has_the_labels_that_the_table_documents)
{
	CLEANUP(sample_freep) struct sample *sample = sample_new(1, 1);
	CLEANUP(freep) char *text = NULL;
	char head[128], names[128];

	for (const struct metric *m = metric_table; m < metric_table + metric_count; m++) {
		if (m->event)
			TEXT_COPY(sample->events[SAMPLE_ADDS].name, m->event);
		render(sample, &text);
		snprintf(head, sizeof(head), "\n%s%c", m->name, m->labels[0] ? '{' : ' ');
		ck_assert_msg(strstr(text, head), "no series of %s", m->name);
		label_names(strstr(text, head) + strlen(head) - 1, names, sizeof(names));
		ck_assert_str_eq(names, m->labels);
	}
}
END_TEST

UNIT_SUITE("metrics", each_event_gets_its_metric_and_labels, what_was_not_measured_has_no_series,
	   no_event_takes_the_name_of_another_metric, event_on_two_pmus_is_one_family,
	   cpus_are_summed_to_the_level_of_detail,
	   series_of_a_large_host_grow_only_with_its_records,
	   findings_with_equal_labels_share_a_series,
	   resolved_finding_is_last_seen_for_five_minutes_unless_muted,
	   process_labels_can_be_left_out, every_metric_has_the_labels_that_the_table_documents)
