#include "tests/unit/collectors/counters/rig.h"

#include <vecmond/text.h>

START_TEST(each_group_is_scaled_by_its_own_times)
{
	rig_skylakex("0");
	struct rig *rig = rig_start("config=0x2c7 share=0.25\nconfig=0x40c7 share=0.75");

	rig_read(rig, 10);
	ck_assert_near(rig_value(rig, 0, "flops f32 256"), 8 * 10000.0);
	ck_assert_near(rig_count(rig, 0, "flops f32 256")->raw, 8 * 2500.0);
	ck_assert_near(rig_count(rig, 0, "flops f32 256")->coverage, 0.25);
	ck_assert_near(rig_value(rig, 0, "flops f64 512"), 8 * 10000.0);
	ck_assert_near(rig_count(rig, 0, "flops f64 512")->coverage, 0.75);
	ck_assert_near(rig_count(rig, 0, "vec-ops")->coverage, 0.25);
	ck_assert(rig->status.up);
	ck_assert_str_eq(rig->status.problem.reason, "");
	rig_free(rig);
}
END_TEST

START_TEST(group_that_never_runs_has_no_series_until_it_is_split)
{
	rig_skylakex("0");
	struct rig *rig = rig_start("held=3");

	rig_read(rig, 1);
	ck_assert_ptr_null(rig_count(rig, 0, "flops f32 256"));
	ck_assert_ptr_null(rig_event(rig, "flops f32 256"));
	ck_assert_str_has(rig->status.problem.reason, "others hold the hardware counters");

	rig_read(rig, 10);
	double before = rig_value(rig, 0, "flops f32 256");
	rig_read(rig, 5);
	ck_assert_double_eq_tol(rig_value(rig, 0, "flops f32 256") - before, 8 * 5000, 200);
	ck_assert_str_eq(rig->status.problem.reason, "");
	rig_free(rig);
}
END_TEST

START_TEST(guest_with_fewer_counters_than_the_table_says_counts_everything)
{
	rig_skylakex("0");
	struct rig *rig = rig_start("counters=2");

	rig_read(rig, 1);
	ck_assert_double_eq_tol(rig_value(rig, 0, "vec-ops"), 8000, 40);
	rig_free(rig);
}
END_TEST

START_TEST(others_count_when_a_member_or_the_leader_fails_to_open)
{
	rig_skylakex("0");
	struct rig *rig = rig_start("config=0x4c7 open=EINVAL\nconfig=0x2c7 open=ENOENT");

	rig_read(rig, 2);
	ck_assert_ptr_null(rig_count(rig, 0, "flops f64 128"));
	ck_assert_ptr_null(rig_count(rig, 0, "flops f32 scalar"));
	ck_assert_ptr_null(rig_count(rig, 0, "vec-ops")); /* Part of a sum is not the event. */
	ck_assert_ptr_nonnull(rig_count(rig, 0, "flops f64 256"));
	ck_assert_ptr_nonnull(rig_count(rig, 0, "flops f32 128"));
	ck_assert(rig->status.up);
	ck_assert_str_has(rig->status.problem.reason, "flops (f64 128): the kernel refused it");
	rig_free(rig);
}
END_TEST

START_TEST(event_that_counts_next_to_nothing_is_withheld_until_it_works)
{
	rig_skylakex("0");
	struct rig *rig =
		rig_start("on=self type=0 config=1 count=395\non=self config=0x4c7 count=0");

	rig_read(rig, 2);
	ck_assert_ptr_null(rig_count(rig, 0, "instructions"));
	ck_assert_ptr_null(rig_count(rig, 0, "flops f64 128"));
	ck_assert_ptr_nonnull(rig_count(rig, 0, "flops f32 128"));
	ck_assert_ptr_nonnull(rig_count(rig, 0, "fp-assists"));
	ck_assert_str_has(rig->status.problem.reason,
			  "instructions, flops (f64 128), vec-ops: withheld as implausible");

	scripted_perf_add(rig->perf, "on=self count=1e6");
	rig_read(rig, 302);
	ck_assert_ptr_nonnull(rig_count(rig, 0, "instructions"));
	ck_assert_str_eq(rig->status.problem.reason, "");
	rig_free(rig);
}
END_TEST

START_TEST(events_without_a_test_are_withheld_when_all_with_one_are_silent)
{
	rig_skylakex("0");
	struct rig *rig = rig_start("type=4 count=0");

	rig_read(rig, 2);
	ck_assert_ptr_null(rig_count(rig, 0, "fp-assists"));
	ck_assert_ptr_nonnull(rig_count(rig, 0, "cycles"));
	ck_assert_uint_eq(scripted_perf_count(rig->perf, "type=4"), 0);

	rig->settings.self_test = false;
	rig_adopt(rig);
	rig_read(rig, 1);
	ck_assert_ptr_nonnull(rig_count(rig, 0, "fp-assists"));
	rig_free(rig);
}
END_TEST

START_TEST(zero_of_an_unproven_event_is_withheld_where_events_may_be_silenced)
{
	static const struct {
		const char *flags, *script;
		bool has_series;
	} cases[] = { { "fpu avx", "", true },
		      { "fpu avx hypervisor lahf_lm", "", false },
		      { "fpu avx", "on=self config=0x4c7 count=0", false } };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		char cpuinfo[200];

		rig_skylakex("0");
		snprintf(cpuinfo, sizeof(cpuinfo),
			 "vendor_id : GenuineIntel\ncpu family : 6\nmodel : 85\nflags : %s\n",
			 cases[i].flags);
		unit_write("proc/cpuinfo", cpuinfo);
		struct rig *rig = rig_new(cases[i].script);

		scripted_perf_add(rig->perf, "config=0x1001eca rate=0");
		rig_adopt(rig);
		rig_read(rig, 2);
		ck_assert_msg((rig_count(rig, 0, "fp-assists") != NULL) == cases[i].has_series,
			      "case %zu: %s", i, rig->status.problem.reason);
		ck_assert_ptr_nonnull(rig_count(rig, 0, "flops f32 128"));

		scripted_perf_add(rig->perf, "config=0x1001eca rate=1000");
		rig_read(rig, 1);
		ck_assert_double_gt(rig_value(rig, 0, "fp-assists"), 0);
		rig_free(rig);
	}
}
END_TEST

START_TEST(zen_generations_get_their_own_masks_and_an_unknown_model_no_raw_event)
{
	static const struct {
		unsigned family, model;
		const char *microarch;
		size_t narrow, wide;
	} cases[] = { { 0x19, 0x01, "amdzen3", 1, 0 },
		      { 0x19, 0x11, "amdzen4", 0, 1 },
		      { 0x1a, 0x50, "unknown", 0, 0 } };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		rig_x86("AuthenticAMD", cases[i].family, cases[i].model, "0");
		struct rig *rig = rig_start("counters=6");

		rig_read(rig, 1);
		ck_assert_str_eq(counters_microarch(rig->counters), cases[i].microarch);
		ck_assert_uint_eq(scripted_perf_count(rig->perf, "config=0xf03"), cases[i].narrow);
		ck_assert_uint_eq(scripted_perf_count(rig->perf, "config=0x1f03"), cases[i].wide);
		ck_assert(rig->status.up && rig_count(rig, 0, "instructions"));
		if (cases[i].narrow + cases[i].wide == 0) {
			ck_assert_uint_eq(scripted_perf_count(rig->perf, "type=4"), 0);
			ck_assert_str_has(rig->status.problem.reason,
					  "unknown CPU (AuthenticAMD family 0x1a model 0x50)");
		}
		rig_free(rig);
	}
}
END_TEST

START_TEST(counters_that_stop_working_in_any_way_go_down_and_recover)
{
	static const char *const cases[][3] = {
		{ "read=EIO", "read=0", "Input/output error" },
		{ "epoch=1 open=EACCES", "open=0", "permission denied" },
		{ "tick=0", "tick=1", "stopped updating" },
		{ "share=0", "share=1", "others hold" },
		{ "rate=0", "rate=1000", "stopped counting" },
	};

	rig_skylakex("0-1");
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		struct rig *rig = rig_start("");

		rig_read(rig, 3);
		scripted_perf_add(rig->perf, cases[i][0]);
		rig_read(rig, 100);
		ck_assert_msg(!rig->status.up && !rig->precise.up, "up after %s", cases[i][0]);
		ck_assert_str_has(rig->status.problem.reason, cases[i][2]);
		ck_assert_double_eq_tol(rig_value(rig, 1, "cycles"), 3000, 10);
		ck_assert_double_eq(rig_count(rig, 1, "cycles")->coverage, 0);

		scripted_perf_add(rig->perf, cases[i][1]);
		rig_read(rig, 40);
		ck_assert_msg(rig->status.up && rig->precise.up, "down after %s", cases[i][1]);
		ck_assert_str_eq(rig->status.problem.reason, "");
		ck_assert_double_gt(rig_value(rig, 1, "cycles"), 5000);
		rig_free(rig);
	}
}
END_TEST

START_TEST(cpu_that_goes_offline_keeps_its_totals_and_counts_again)
{
	rig_skylakex("0-1");
	struct rig *rig = rig_start("");
	size_t open = scripted_perf_count(rig->perf, "cpus=1");

	for (unsigned round = 1; round <= 20; round++) {
		char rule[32];

		rig_read(rig, 1);
		TEXT_FORMAT(rule, "cpus=1 epoch=%u", round);
		scripted_perf_add(rig->perf, rule);
		unit_write(CPUS "online", "0");
		rig_read(rig, 2);
		ck_assert_uint_eq(scripted_perf_count(rig->perf, "cpus=1"), 0);
		ck_assert_near(rig_value(rig, 1, "cpu-clock"), round * 1e9);
		ck_assert_str_eq(rig->status.problem.reason, "");
		unit_write(CPUS "online", "0-1");
		rig_read(rig, 1);
		ck_assert_uint_eq(scripted_perf_count(rig->perf, "cpus=1"), open);
	}
	rig_free(rig);
}
END_TEST

START_TEST(events_frozen_by_a_suspend_are_reopened_without_an_alarm)
{
	rig_skylakex("0-1");
	struct rig *rig = rig_start("");
	size_t open = scripted_perf_count(rig->perf, "");

	rig_read(rig, 2);
	scripted_perf_add(rig->perf, "epoch=1");
	rig_read(rig, 1);
	ck_assert(rig->status.up);
	rig_read(rig, 2);
	ck_assert_double_eq_tol(rig_value(rig, 1, "cycles"), 4000, 10);
	ck_assert_uint_eq(scripted_perf_count(rig->perf, ""), open);
	rig_free(rig);
}
END_TEST

START_TEST(cpu_that_comes_online_late_takes_its_place_in_order)
{
	rig_skylakex("0,130");
	struct rig *rig = rig_start("spread=1");

	unit_write(CPUS "online", "0,2,130");
	rig_read(rig, 3);

	struct counter_report report = counters_report(rig->counters);
	for (size_t i = 1; i < report.count_count; i++)
		ck_assert_uint_le(report.counts[i - 1].cpu, report.counts[i].cpu);
	ck_assert_near(rig_value(rig, 2, "cpu-clock"), 2 * 3e9);
	ck_assert_near(rig_value(rig, 130, "cpu-clock"), 3 * 131e9);
	rig_free(rig);
}
END_TEST

START_TEST(each_cpu_of_a_hybrid_uses_its_own_pmu_and_table)
{
	rig_alderlake();
	struct rig *rig = rig_start("counters=8");

	rig_read(rig, 1);
	ck_assert(rig_count(rig, 0, "flops f64 256") && !rig_count(rig, 1, "flops f64 256"));
	ck_assert(rig_count(rig, 1, "vec-divs") && !rig_count(rig, 0, "vec-divs"));
	ck_assert_uint_eq(scripted_perf_count(rig->perf, "cpus=0 type=10") +
				  scripted_perf_count(rig->perf, "cpus=1 type=4"),
			  0);
	ck_assert_uint_eq(scripted_perf_count(rig->perf, "cpus=0 type=0 config=0x400000001"), 1);
	ck_assert_uint_eq(scripted_perf_count(rig->perf, "cpus=1 type=0 config=0xa00000001"), 1);
	ck_assert_double_eq(counters_report(rig->counters).pmus[0].peak_f64, 8);
	ck_assert_double_eq(counters_report(rig->counters).pmus[1].peak_f64, 16);
	rig_free(rig);
}
END_TEST

START_TEST(nothing_is_opened_on_an_isolated_or_excluded_cpu)
{
	rig_skylakex("0-2");
	unit_write(CPUS "isolated", "1");
	struct rig *rig = rig_start("");

	rig_read(rig, 1);
	ck_assert_uint_eq(scripted_perf_count(rig->perf, "cpus=1"), 0);
	ck_assert_ptr_null(rig_count(rig, 1, "cpu-clock"));

	rig->settings.cpus = (struct cpu_choice){ .list.words = { 1 << 1 } };
	rig_adopt(rig);
	ck_assert_uint_eq(scripted_perf_count(rig->perf, "cpus=0,2"), 0);
	ck_assert_uint_gt(scripted_perf_count(rig->perf, "cpus=1"), 0);

	rig->settings.cpus = (struct cpu_choice){ .list.words = { 1 << 9 } };
	rig_adopt(rig);
	ck_assert_str_has(rig->status.problem.reason, "select no online CPU");
	rig_free(rig);
}
END_TEST

START_TEST(core_wide_event_counts_on_one_sibling_at_a_time)
{
	rig_skylakex("0-1");
	unit_write(CPUS "cpu1/topology/thread_siblings_list", "0-1");
	struct rig *rig = rig_start("counters=64");

	rig_read(rig, 2);
	ck_assert_near(rig_value(rig, 0, "licence1-cycles"), 2000);
	ck_assert_ptr_null(rig_count(rig, 1, "licence1-cycles"));
	ck_assert_uint_eq(counters_report(rig->counters).pmus[0].cores, 1);
	ck_assert_uint_eq(counters_report(rig->counters).pmus[0].cpus, 2);

	unit_write(CPUS "online", "1");
	rig_read(rig, 3);
	ck_assert_near(rig_value(rig, 0, "licence1-cycles") + rig_value(rig, 1, "licence1-cycles"),
		       5000);
	rig_free(rig);
}
END_TEST

/* Intel's formulas count these for each thread, unlike the licences of Skylake-X. */
START_TEST(amx_cycles_and_ice_lakes_licences_count_on_both_siblings)
{
	static const struct {
		unsigned model;
		const char *event;
	} cases[] = { { 0x6a, "licence1-cycles" }, { 0x8f, "amx-busy-cycles" } };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		rig_x86("GenuineIntel", 6, cases[i].model, "0-1");
		unit_write(CPUS "cpu1/topology/thread_siblings_list", "0-1");
		struct rig *rig = rig_start("counters=64");

		rig_read(rig, 2);
		ck_assert_uint_eq(counters_report(rig->counters).pmus[0].cores, 1);
		ck_assert_near(rig_value(rig, 0, cases[i].event), 2000);
		ck_assert_near(rig_value(rig, 1, cases[i].event), 2000);
		rig_free(rig);
	}
}
END_TEST

START_TEST(cycles_stay_in_the_first_group_when_nothing_takes_turns)
{
	rig_skylakex("0");
	struct rig *rig = rig_start("");

	rig_read(rig, 1);
	ck_assert_double_lt(rig_count(rig, 0, "cycles")->coverage, 1);
	ck_assert_double_eq(rig_count(rig, 0, "cycles")->coverage,
			    rig_count(rig, 0, "flops f64 256")->coverage);
	rig_free(rig);
}
END_TEST

START_TEST(no_hardware_event_counts_inside_virtual_machines)
{
	rig_skylakex("0");
	/* As the kernel answers while a virtual machine has the PMU. */
	struct rig *rig = rig_new("type=0 guest=1 open=EOPNOTSUPP\ntype=4 guest=1 open=EOPNOTSUPP");

	rig->settings.events =
		(struct string_list){ (char *[]){ "r01c7", "branch-misses:u", "cs" }, 3 };
	rig_adopt(rig);
	rig_read(rig, 1);
	ck_assert_str_eq(rig->status.problem.reason, "");
	ck_assert_str_eq(rig->precise.problem.reason, "");
	/* Other PMUs may refuse every exclusion. */
	ck_assert_uint_eq(scripted_perf_count(rig->perf, "type=1 guest=0"), 0);
	rig_free(rig);
}
END_TEST

START_TEST(withheld_events_take_no_turn_until_they_work)
{
	rig_arm(0xd0c);
	struct rig *rig = rig_new("counters=6\ntype=8 on=self count=0");

	rig->settings.max_counters = 3;
	rig_adopt(rig);
	rig_read(rig, 10);
	ck_assert_near(rig_count(rig, 0, "instructions")->raw, 10000);

	scripted_perf_add(rig->perf, "on=self count=1e6");
	rig_read(rig, 310);
	ck_assert_ptr_nonnull(rig_count(rig, 0, "vec-ops"));
	ck_assert_uint_le(scripted_perf_demand(rig->perf, 0), 3);
	ck_assert_str_eq(rig->status.problem.reason, "");
	rig_free(rig);
}
END_TEST

START_TEST(pair_of_counters_is_over_a_limit_of_one)
{
	rig_x86("AuthenticAMD", 0x19, 0x01, "0");
	struct rig *rig = rig_new("");

	rig->settings.max_counters = 1;
	rig_adopt(rig);
	ck_assert_uint_eq(scripted_perf_count(rig->perf, "config=0xf03"), 0);
	ck_assert_str_has(rig->status.problem.remedy, "max_counters");
	rig_free(rig);
}
END_TEST

START_TEST(totals_survive_new_settings)
{
	rig_skylakex("0");
	struct rig *rig = rig_start("counters=64");

	rig_read(rig, 4);
	rig->settings.events = (struct string_list){ (char *[]){ "cs", "r01c7" }, 2 };
	rig->settings.peak_f64 = 16;
	rig_adopt(rig); /* It reads too, which here is another second. */
	rig_read(rig, 1);
	ck_assert_near(rig_value(rig, 0, "flops f64 256"), 4 * 6000.0);
	ck_assert_near(rig_value(rig, 0, "cs"), 1000);
	ck_assert(rig_event(rig, "r01c7")->extra);
	ck_assert_uint_eq(counters_report(rig->counters).groups[0].enabled_ns, 6 * NS_PER_S);
	ck_assert_double_eq(counters_report(rig->counters).pmus[0].peak_f64, 16);
	ck_assert_double_eq(counters_report(rig->counters).pmus[0].peak_f32, 64);
	rig_free(rig);
}
END_TEST

START_TEST(opt_in_event_is_counted_only_when_named)
{
	rig_arm(0xd40);
	struct rig *rig = rig_start("counters=6");

	ck_assert_uint_eq(scripted_perf_count(rig->perf, "config=0x8076"), 0);
	rig->settings.events = (struct string_list){ (char *[]){ "sve-full-ops", "add" }, 2 };
	rig_adopt(rig);
	rig_read(rig, 1);
	ck_assert(!rig_event(rig, "sve-full-ops")->extra);
	ck_assert_str_has(
		rig->status.problem.reason,
		"vec-adds: neoverse-v1 has no such counter; see the sampled class fp_add");
	rig_free(rig);
}
END_TEST

START_TEST(clock_is_read_with_hardware_events_turned_off)
{
	rig_skylakex("0");
	struct rig *rig = rig_new("");

	rig->settings.enabled = false;
	rig_adopt(rig);
	rig_read(rig, 1);
	ck_assert_uint_eq(counters_report(rig->counters).count_count, 1);
	ck_assert(!rig->status.up);
	ck_assert_str_has(rig->status.problem.reason, "counters.enabled");
	rig_free(rig);
}
END_TEST

START_TEST(host_without_a_pmu_is_retried_at_the_longest_delay)
{
	unit_write(CPUS "online", "0");
	struct rig *rig = rig_start("type=0 open=ENOENT");

	rig_read(rig, 1);
	scripted_perf_add(rig->perf, "open=0");
	rig_read(rig, 20);
	ck_assert(!rig->status.up);
	rig_read(rig, 20);
	ck_assert(rig->status.up);
	rig_free(rig);
}
END_TEST

UNIT_SUITE("counters", each_group_is_scaled_by_its_own_times,
	   group_that_never_runs_has_no_series_until_it_is_split,
	   guest_with_fewer_counters_than_the_table_says_counts_everything,
	   others_count_when_a_member_or_the_leader_fails_to_open,
	   event_that_counts_next_to_nothing_is_withheld_until_it_works,
	   events_without_a_test_are_withheld_when_all_with_one_are_silent,
	   zen_generations_get_their_own_masks_and_an_unknown_model_no_raw_event,
	   counters_that_stop_working_in_any_way_go_down_and_recover,
	   cpu_that_goes_offline_keeps_its_totals_and_counts_again,
	   events_frozen_by_a_suspend_are_reopened_without_an_alarm,
	   cpu_that_comes_online_late_takes_its_place_in_order,
	   each_cpu_of_a_hybrid_uses_its_own_pmu_and_table,
	   nothing_is_opened_on_an_isolated_or_excluded_cpu,
	   core_wide_event_counts_on_one_sibling_at_a_time,
	   amx_cycles_and_ice_lakes_licences_count_on_both_siblings,
	   withheld_events_take_no_turn_until_they_work, pair_of_counters_is_over_a_limit_of_one,
	   zero_of_an_unproven_event_is_withheld_where_events_may_be_silenced,
	   no_hardware_event_counts_inside_virtual_machines,
	   cycles_stay_in_the_first_group_when_nothing_takes_turns, totals_survive_new_settings,
	   opt_in_event_is_counted_only_when_named, clock_is_read_with_hardware_events_turned_off,
	   host_without_a_pmu_is_retried_at_the_longest_delay)
