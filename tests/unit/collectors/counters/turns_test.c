#include "tests/unit/collectors/counters/rig.h"

#include <vecmond/event_table.h>
#include <vecmond/text.h>

#include <limits.h>
#include <math.h>
#include <unistd.h>

START_TEST(limit_on_counters_holds_at_all_times_and_totals_are_still_recovered)
{
	rig_skylakex("0");
	struct rig *rig = rig_new("precise=2 cost=1");

	rig->settings.max_counters = 2;
	rig_adopt(rig);
	for (unsigned i = 0; i < 400; i++) {
		ck_assert_uint_le(scripted_perf_demand(rig->perf, 0), 2);
		rig_read(rig, 1);
	}
	ck_assert_near(rig_value(rig, 0, "flops f64 512"), 8 * 400000.0);
	ck_assert_near(rig_count(rig, 0, "flops f64 512")->coverage, 0.2);
	ck_assert_near(rig_count(rig, 0, "cycles")->raw, 400000); /* On its fixed counter. */
	ck_assert_str_eq(rig->status.problem.reason, "");
	rig_free(rig);
}
END_TEST

/* If vecmond never asks for more than is free, the kernel has nothing to multiplex. */
START_TEST(default_leaves_two_counters_free_on_any_pmu_and_totals_grow_evenly)
{
	static const struct {
		const char *vendor;
		unsigned family, model;
		const char *watchdog, *script, *event;
		unsigned most;
	} cases[] = {
		{ "GenuineIntel", 6, 0x55, "0", "precise=2 cost=1", "fp-assists", 2 },
		{ "GenuineIntel", 6, 0x8f, "0", "counters=8\nprecise=2 cost=1", "fp-assists", 6 },
		/* A guest with 4 general and 2 fixed counters, where its table has 8 and 2. */
		{ "GenuineIntel", 6, 0x8f, "0", "precise=2 cost=1\non=self cost=1 counters=6",
		  "fp-assists", 2 },
		{ "AuthenticAMD", 0x19, 0x11, "1",
		  "counters=6 held=1\ntype=0 cost=1\nconfig=0x1f03 cost=2", "cycles", 3 },
		{ "AuthenticAMD", 0x1a, 0x50, "0", "type=0 cost=1", "cycles", 2 },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		rig_x86(cases[i].vendor, cases[i].family, cases[i].model, "0");
		unit_write("proc/sys/kernel/nmi_watchdog", cases[i].watchdog);
		struct rig *rig = rig_new(cases[i].script);
		unsigned most = 0;

		rig->settings.max_counters = 0;
		rig_adopt(rig);
		rig_read(rig, 20);
		for (unsigned second = 0; second < 40; second++) {
			double before = rig_value(rig, 0, cases[i].event);

			rig_read(rig, 1);
			most = MAX(most, scripted_perf_demand(rig->perf, 0));
			ck_assert_near(rig_value(rig, 0, cases[i].event) - before, 1000.0);
			ck_assert_double_gt(rig_count(rig, 0, cases[i].event)->coverage, 0.02);
		}
		ck_assert_uint_eq(most, cases[i].most);

		struct counter_report report = counters_report(rig->counters);
		for (size_t j = 0; j < report.group_count; j++)
			ck_assert_uint_gt(report.groups[j].running_ns,
					  report.groups[j].enabled_ns / 50);
		rig_free(rig);
	}
}
END_TEST

static double total_flops(const struct rig *rig)
{
	struct counter_report report = counters_report(rig->counters);
	double sum = 0;

	for (size_t i = 0; i < report.count_count; i++) {
		if (strcmp(report.events[report.counts[i].event].name, "flops") == 0)
			sum += report.counts[i].value;
	}
	return sum;
}

/* A host at the default settings, on clocks that the test moves. */
struct timed_host {
	struct rig *rig;
	struct scripted_time time;
	uint64_t turn_ns;
	uint64_t read_ns;
};

static void pass_time(struct timed_host *host, double seconds, bool busy)
{
	uint64_t end_ns = host->time.now_ns + (uint64_t)(seconds * NS_PER_S);

	while (host->time.now_ns < end_ns) {
		uint64_t next_ns = MIN(end_ns, MIN(host->turn_ns, host->read_ns));

		host->time.busy_ns += busy ? next_ns - host->time.now_ns : 0;
		host->time.now_ns = next_ns;
		if (next_ns == host->read_ns) {
			counters_read(host->rig->counters, next_ns);
			host->read_ns += NS_PER_S;
		}
		host->turn_ns = counters_take_turns(host->rig->counters, next_ns);
	}
}

static void start_host(struct timed_host *host, const char *script)
{
	*host = (struct timed_host){ .rig = rig_new(script), .read_ns = NS_PER_MS };
	scripted_perf_keep_time(host->rig->perf, &host->time);
	/* Without the self-test, which takes no time on these clocks. */
	host->rig->settings.self_test = false;
	host->rig->settings.max_counters = 0;
	rig_adopt(host->rig);
	pass_time(host, 3, true);
}

/* Runs a program that computes for the first part of each of its loops. Returns counted over true.
 */
static double count_loops(struct timed_host *host, double per_second, unsigned loops, double busy_s,
			  double idle_s)
{
	double before = total_flops(host->rig);

	for (unsigned i = 0; i < loops; i++) {
		pass_time(host, busy_s, true);
		pass_time(host, idle_s, false);
	}
	pass_time(host, 2, false);
	return (total_flops(host->rig) - before) / (per_second * busy_s * loops);
}

/* Only one event counts, which is the worst case: the errors of several would cancel. */
static void check_native(const char *machine, const char *what, uint64_t config, uint64_t *seed)
{
	struct timed_host host;
	char script[200];

	snprintf(script, sizeof(script), "%s\ntype=4 rate=0\nconfig=%llu rate=1e9", machine,
		 (unsigned long long)config);
	start_host(&host, script);

	double before = total_flops(host.rig);
	pass_time(&host, 10, true);
	double per_second = (total_flops(host.rig) - before) / 10;
	ck_assert_msg(fabs(remainder(per_second / 1e9, 1)) < 1e-3 && per_second > 0.9e9,
		      "%s: %g a second", what, per_second);
	pass_time(&host, 2, false);

	for (unsigned i = 0; i < 4; i++) {
		static const double shapes[][3] = { { 1, 5, 0 }, { 20, 1, 2 }, { 20, 1, 8 } };

		for (size_t j = 0; j < ARRAY_LEN(shapes); j++) {
			pass_time(&host, (double)(unit_random(seed) % 1000) / 1000, false);

			double ratio = count_loops(&host, per_second, (unsigned)shapes[j][0],
						   shapes[j][1], shapes[j][2]);
			ck_assert_msg(fabs(ratio - 1) < 0.1, "%s, shape %zu: %.3f", what, j, ratio);
		}
	}
	rig_free(host.rig);
}

/* Replaces the host before with one CPU of this model, whose PMU has type 4. */
static void describe_host(const struct table_model *model)
{
	unsigned number = model->models.ranges[0].first;
	char text[PATH_MAX];

	TEXT_FORMAT(text, "%s/" PMUS "cpu_core/type", unit_folder());
	unlink(text);
	TEXT_FORMAT(text, "%s/" PMUS "cpu_atom/type", unit_folder());
	unlink(text);
	TEXT_FORMAT(text, "%s/" CPUS "cpu0/regs/identification/midr_el1", unit_folder());
	unlink(text);
	rig_x86(model->vendor, model->families.ranges[0].first, number, "0");
	if (strcmp(model->vendor, "IBM") == 0) {
		snprintf(text, sizeof(text), "revision : 2.2 (pvr %04x 1202)\n", number);
		unit_write("proc/cpuinfo", text);
	} else if (strcmp(model->vendor, "0x41") == 0) {
		TEXT_FORMAT(text, "0x410f%03x0", number);
		unit_write(CPUS "cpu0/regs/identification/midr_el1", text);
	} else if (model->pmu[0]) {
		TEXT_FORMAT(text, PMUS "%s/type", model->pmu);
		unit_write(text, "4");
		TEXT_FORMAT(text, PMUS "%s/cpus", model->pmu);
		unit_write(text, "0");
	}
}

struct visit {
	unsigned tables;
	uint64_t seed;
};

static int check_table(void *context, const struct event_table *table,
		       const struct table_model *model)
{
	struct visit *visit = context;
	const struct table_event *flops = NULL;
	char machine[64];

	for (size_t i = 0; i < table->event_count; i++) {
		if (table->events[i].name == &event_names[EVENT_FLOPS])
			flops = &table->events[i];
	}
	if (!flops || model != &table->models[0])
		return 0;

	describe_host(model);
	/* The second host is a guest with three counters. */
	for (unsigned counters = table->counters; counters; counters = counters > 3 ? 3 : 0) {
		snprintf(machine, sizeof(machine), "counters=%u\non=self cost=1 counters=%u",
			 counters, counters + table->fixed_cycles + table->fixed_instructions);
		check_native(machine, table->file, table->natives[flops->terms[0].index].config,
			     &visit->seed);
	}
	visit->tables++;
	return 0;
}

START_TEST(short_job_and_loops_get_their_flops_on_every_table)
{
	struct visit visit = { .seed = 1 };
	struct problem problem;

	unit_write("proc/sys/kernel/nmi_watchdog", "1");
	ck_assert_int_eq(event_tables_visit("/nonexistent", check_table, &visit, &problem), 0);
	ck_assert_uint_ge(visit.tables, 18);
}
END_TEST

START_TEST(flops_are_always_on_where_they_fit)
{
	rig_x86("AuthenticAMD", 0x19, 0x11, "0");
	struct rig *rig = rig_new("counters=6\ntype=0 cost=1");

	rig->settings.max_counters = 0;
	rig_adopt(rig);
	rig_read(rig, 20);
	ck_assert_near(rig_count(rig, 0, "flops unknown unknown")->raw, 20000);
	ck_assert_double_lt(rig_count(rig, 0, "vec-adds")->coverage, 0.5);
	ck_assert_uint_eq(counters_take_turns(rig->counters, rig->now_ns), UINT64_MAX);
	rig_free(rig);
}
END_TEST

/* Each switch costs every CPU two interrupts. */
START_TEST(quick_turns_switch_no_more_often_than_they_must)
{
	struct timed_host host;
	unsigned switches = 0;

	rig_skylakex("0");
	start_host(&host, "");
	for (uint64_t at_ns = host.turn_ns; at_ns < host.turn_ns + 10 * NS_PER_S; switches++)
		at_ns = counters_take_turns(host.rig->counters, at_ns);
	ck_assert_double_eq_tol(switches / 10.0, 20, 0.5);
	rig_free(host.rig);
}
END_TEST

START_TEST(trial_reaches_the_events_of_every_turn)
{
	rig_skylakex("0");
	struct rig *rig = rig_new("config=0x20e read=EIO");

	rig->settings.max_counters = 0;
	rig_adopt(rig);
	counters_try_every_turn(rig->counters);
	counters_read(rig->counters, rig->now_ns);
	ck_assert_ptr_nonnull(rig_count(rig, 0, "flops f32 512"));
	ck_assert_ptr_nonnull(rig_count(rig, 0, "licence2-cycles"));
	ck_assert_ptr_null(rig_count(rig, 0, "sse-avx-mixing"));
	rig_free(rig);
}
END_TEST

UNIT_SUITE("turns", limit_on_counters_holds_at_all_times_and_totals_are_still_recovered,
	   default_leaves_two_counters_free_on_any_pmu_and_totals_grow_evenly,
	   short_job_and_loops_get_their_flops_on_every_table, flops_are_always_on_where_they_fit,
	   quick_turns_switch_no_more_often_than_they_must, trial_reaches_the_events_of_every_turn)
