/* What this machine's CPU or size cannot show, and the life of processes and findings. */
#include "tests/unit/daemon/analysis/rig.h"
#include "tests/unit/unit.h"

#include <vecmond/settings.h>
#include <vecmond/text.h>

#define RIG(options, config)                                                                       \
	CLEANUP(analysis_rig_freep) struct analysis_rig *rig = analysis_rig_new(options, config)

static const struct analysis_options as_daemon;
static const struct analysis_options as_stat = { .mode = MODE_COMMAND };

START_TEST(brief_use_of_zmm_counts_as_512_bits_and_high_registers_do_not)
{
	const char *const policies[] = { "[findings]\nforbid_avx512=no",
					 "[findings]\nforbid_avx512=yes" };

	for (enum severity severity = SEVERITY_INFO; severity <= SEVERITY_WARNING; severity++) {
		RIG(as_stat, policies[severity]);

		analysis_rig_sample(rig, 0, CLEARS_YMM16, 200);
		analysis_rig_sample(rig, 1, CLEARS_YMM16, 200);
		analysis_rig_sample(rig, 1, MULTIPLIES_ZMM, 4);

		const struct snapshot *snapshot = analysis_rig_finish(rig);
		ck_assert_uint_eq(snapshot->finding_count, 1);
		ck_assert_int_eq(snapshot->findings[0].kind, KIND_AVX512);
		ck_assert_int_eq(snapshot->findings[0].severity, severity);
		ck_assert_uint_eq(snapshot->findings[0].owner.pid, FIRST_PID + 1);
		ck_assert_str_eq(string_get(&snapshot->strings, snapshot->findings[0].site.object),
				 "[anon]");
		ck_assert_uint_eq(snapshot->findings[0].site.offset, 0);
		ck_assert_uint_eq(mix_of_width(analysis_cpu_mix(rig->analysis, 0), WIDTH_512), 0);
	}
}
END_TEST

START_TEST(threads_that_take_turns_share_a_finding_of_any_kind)
{
	const enum rig_work faults[] = { MULTIPLIES_ZMM, MULTIPLIES_NANS, FLUSHES_TO_ZERO };

	for (size_t i = 0; i < ARRAY_LEN(faults); i++) {
		RIG(as_stat, "");

		for (unsigned turn = 0; turn < 20; turn++) {
			rig->tasks[0].tid = FIRST_PID + turn % 2;
			analysis_rig_run(rig, 0, faults[i], 1);
		}
		ck_assert_uint_eq(analysis_rig_finish(rig)->finding_count, 1);
	}
}
END_TEST

START_TEST(crowd_of_processes_stays_within_the_caps_and_no_time_is_lost)
{
	RIG(as_stat, "[limits]\nprocesses = 500");
	struct mix total = { 0 };

	for (unsigned process = 0; process < 2000; process++)
		analysis_rig_sample(rig, process, CLEARS_YMM16, 2);

	const struct snapshot *snapshot = analysis_rig_finish(rig);
	for (size_t i = 0; i < snapshot->workload_count; i++)
		mix_add(&total, &snapshot->workloads[i].mix);
	ck_assert_uint_eq(mix_total(&total), 4000 * PERIOD_NS);
	ck_assert_uint_le(snapshot->workload_count, rig->settings->limits.label_sets + 1);
	ck_assert_str_eq(snapshot->workloads[snapshot->workload_count - 1].command, "other");
	ck_assert_uint_eq(snapshot->process_count, 500);
	ck_assert_uint_eq(snapshot->status.overflows[LIMIT_PROCESSES], 1500);
	ck_assert_int_eq(snapshot->processes[0].verdict, VERDICT_UNKNOWN);
}
END_TEST

START_TEST(finding_is_closed_when_its_process_ends_and_forgotten_after_a_day)
{
	RIG(as_daemon, "");
	const struct snapshot *snapshot = analysis_rig_run(rig, 0, MULTIPLIES_NANS, 20);

	ck_assert_uint_eq(snapshot->finding_count, 1);
	ck_assert_int_eq(snapshot->findings[0].state, STATE_ACTIVE);
	ck_assert_int_eq(snapshot->processes[0].verdict, VERDICT_SICK);
	ck_assert_uint_eq(snapshot->findings[0].first_seen_ns, 1798192800 * NS_PER_S);
	ck_assert_str_eq(string_get(&snapshot->strings, snapshot->findings[0].site.symbol),
			 "kernel");

	rig_ended[0] = true;
	analysis_rig_wait(rig, 2);
	ck_assert_int_eq(snapshot->findings[0].state, STATE_RESOLVED);
	ck_assert_str_eq(rig_announced, "+-");
	ck_assert_uint_eq(analysis_rig_wait(rig, 23 * 3600)->finding_count, 1);
	ck_assert_uint_eq(analysis_rig_wait(rig, 3600)->finding_count, 0);
}
END_TEST

START_TEST(ended_process_stays_a_minute_and_an_idle_one_ten)
{
	RIG(as_daemon, "");

	analysis_rig_run(rig, 0, MULTIPLIES_ONES, 15);
	analysis_rig_sample(rig, 1, MULTIPLIES_ONES, 20);
	analysis_rig_sample(rig, 2, MULTIPLIES_ONES, 1);
	rig_ended[0] = rig_ended[2] = true;

	const struct snapshot *snapshot = analysis_rig_wait(rig, 10);
	ck_assert_uint_eq(snapshot->process_count, 2);
	ck_assert_int_eq(snapshot->processes[0].exited + snapshot->processes[1].exited, 1);
	ck_assert_uint_eq(analysis_rig_wait(rig, 60)->process_count, 1);
	ck_assert(!snapshot->processes[0].exited);
	ck_assert_uint_eq(analysis_rig_wait(rig, 600)->process_count, 0);
}
END_TEST

START_TEST(silence_mutes_a_finding_for_as_long_as_it_is_in_the_settings)
{
	RIG(as_daemon, "[silence known]\ncommand = job-0");
	const struct snapshot *snapshot = analysis_rig_run(rig, 0, MULTIPLIES_NANS, 20);

	ck_assert_int_eq(snapshot->findings[0].state, STATE_SILENCED);
	ck_assert_str_eq(snapshot->findings[0].silence, "known");
	ck_assert_str_eq(rig_announced, "");

	analysis_rig_reload(rig, "[silence other]\ncommand = job-1");
	analysis_rig_run(rig, 0, MULTIPLIES_NANS, 1);
	ck_assert_int_eq(snapshot->findings[0].state, STATE_ACTIVE);
	ck_assert_str_eq(rig_announced, "+");
}
END_TEST

START_TEST(finding_follows_its_process_to_another_name)
{
	RIG(as_daemon, "");
	const struct snapshot *snapshot = analysis_rig_run(rig, 0, MULTIPLIES_NANS, 20);

	TEXT_COPY(rig->tasks[0].command, "renamed");
	analysis_rig_run(rig, 0, MULTIPLIES_NANS, 2);
	ck_assert_str_eq(snapshot->findings[0].owner.command, "renamed");
	ck_assert_mem_eq(&snapshot->findings[0].owner, &snapshot->processes[0].owner,
			 sizeof(struct owner));
}
END_TEST

START_TEST(crowd_of_one_user_evicts_no_process_and_takes_no_last_label_of_another)
{
	RIG(as_daemon, "[limits]\nprocesses = 100\nlabel_sets = 16");
	bool listed = false, labelled = false;

	for (unsigned process = 0; process < 500; process++)
		rig->tasks[process].uid = process < 2 ? 60000 : 60001;
	analysis_rig_sample(rig, 0, MULTIPLIES_ONES, 1);
	for (unsigned process = 2; process < 500; process++)
		analysis_rig_sample(rig, process, MULTIPLIES_ONES, 20);
	analysis_rig_sample(rig, 1, MULTIPLIES_ONES, 20);

	const struct snapshot *snapshot = analysis_rig_wait(rig, 1);
	for (size_t i = 0; i < snapshot->process_count; i++)
		listed |= snapshot->processes[i].owner.pid == FIRST_PID;
	for (size_t i = 0; i < snapshot->workload_count; i++)
		labelled |= strcmp(snapshot->workloads[i].command, "job-1") == 0;
	ck_assert(listed && labelled);
}
END_TEST

START_TEST(silence_can_name_a_script_or_a_user_by_name_or_number)
{
	const char *const configs[] = { "[silence a]\nuser = 0", "[silence a]\nuser = root",
					"[silence a]\nscript = *.py", "[silence a]\nuser = 1",
					"[silence a]\nscript = *.R" };

	for (size_t i = 0; i < ARRAY_LEN(configs); i++) {
		RIG(as_daemon, configs[i]);

		ck_assert_int_eq(analysis_rig_run(rig, 0, MULTIPLIES_NANS, 20)->findings[0].state,
				 i < 3 ? STATE_SILENCED : STATE_ACTIVE);
	}
}
END_TEST

START_TEST(strings_of_forgotten_processes_are_shed_and_those_of_findings_kept)
{
	RIG(as_daemon, "");
	const struct snapshot *snapshot = analysis_rig_run(rig, 0, MULTIPLIES_NANS, 20);

	for (unsigned process = 1; process < RIG_PROCESSES; process++) {
		analysis_rig_sample(rig, process, MULTIPLIES_ONES, 10);
		rig_ended[process] = true;
		analysis_rig_run(rig, 0, MULTIPLIES_NANS, 1);
		ck_assert_uint_lt(snapshot->strings.size, 32768);
	}
	ck_assert_str_eq(string_get(&snapshot->strings, snapshot->findings[0].owner.executable),
			 "/opt/a/long/way/down/program-5000000");
	ck_assert_str_eq(string_get(&snapshot->strings, snapshot->hot_sites[0].site.symbol),
			 "kernel");
}
END_TEST

START_TEST(every_process_of_a_command_gets_its_symbols_however_many_there_are)
{
	RIG(as_stat, "");

	for (unsigned process = 0; process < 60; process++) {
		analysis_rig_sample(rig, process, MULTIPLIES_ONES, 60);
		analysis_rig_wait(rig, 1);
	}

	const struct snapshot *snapshot = analysis_rig_finish(rig);
	ck_assert_uint_eq(snapshot->hot_site_count, 60);
	for (size_t i = 0; i < snapshot->hot_site_count; i++)
		ck_assert_str_eq(string_get(&snapshot->strings, snapshot->hot_sites[i].site.symbol),
				 "kernel");
}
END_TEST

START_TEST(workers_of_one_user_share_a_finding_that_outlasts_each_of_them)
{
	RIG(as_daemon, "");

	rig->one_program = true;
	for (unsigned process = 0; process < 200; process++) {
		rig->tasks[process].uid = 60000 + process % 2;
		TEXT_COPY(rig->tasks[process].command, "worker");
		analysis_rig_sample(rig, process, MULTIPLIES_NANS, 5);
		analysis_rig_run(rig, process, MULTIPLIES_NANS, 1);
		rig_ended[process] = true;
	}
	ck_assert_str_eq(rig_announced, "++");
	ck_assert_uint_eq(rig->snapshot.findings[0].processes, 100);

	const struct snapshot *snapshot = analysis_rig_wait(rig, 10);
	ck_assert_str_eq(rig_announced, "++--");
	ck_assert_int_eq(snapshot->findings[0].outcome, OUTCOME_ENDED);
	ck_assert_uint_ne(snapshot->findings[0].owner.uid, snapshot->findings[1].owner.uid);
}
END_TEST

START_TEST(only_clean_work_is_a_recovery_and_health_lapses_without_samples)
{
	RIG(as_daemon, "");
	const struct snapshot *snapshot = analysis_rig_run(rig, 0, MULTIPLIES_NANS, 20);

	analysis_rig_run(rig, 0, CLEARS_YMM16, 40);
	ck_assert_int_eq(snapshot->findings[0].outcome, OUTCOME_UNOBSERVED);
	ck_assert_int_eq(snapshot->processes[0].verdict, VERDICT_UNKNOWN);

	analysis_rig_run(rig, 0, MULTIPLIES_NANS, 20);
	analysis_rig_run(rig, 0, MULTIPLIES_ONES, 150);
	ck_assert_int_eq(snapshot->findings[0].outcome, OUTCOME_RECOVERED);
	ck_assert_int_eq(snapshot->processes[0].verdict, VERDICT_HEALTHY);
	ck_assert_int_eq(analysis_rig_wait(rig, 61)->processes[0].verdict, VERDICT_UNKNOWN);
}
END_TEST

START_TEST(long_function_is_one_hot_site_with_nearly_all_of_its_time)
{
	RIG(as_daemon, "");
	uint64_t seed = 1;

	for (int i = 0; i < 600; i++) {
		rig->code_offset = unit_random(&seed) % 60000;
		analysis_rig_run(rig, 0, MULTIPLIES_ONES, 1);
	}
	ck_assert_uint_eq(rig->snapshot.hot_site_count, 1);
	ck_assert_double_gt(rig->snapshot.hot_sites[0].share, 0.9);
}
END_TEST

START_TEST(crowd_of_baselines_displaces_only_its_own_and_serves_no_other_user)
{
	CLEANUP(baselines_done) struct baselines baselines = { 0 };
	const struct baseline oldest = { .key = { .uid = 1000, .executable = "python3" } };
	struct baseline other = { .key = { .uid = 1001, .executable = "python3" },
				  .confirmed_s = 9 };

	ck_assert_int_eq(baselines_put(&baselines, &oldest), 0);
	ck_assert(!baselines_find(&baselines, &other.key).exists);
	for (int i = 0; i < 2 * BASELINES_MAX; i++, other.key.script_hash++)
		ck_assert_int_eq(baselines_put(&baselines, &other), 0);
	ck_assert_uint_eq(baselines.count, BASELINES_MAX);
	ck_assert(baselines_find(&baselines, &oldest.key).exists);
}
END_TEST

START_TEST(second_script_of_one_interpreter_is_not_counted_in_the_firsts_finding)
{
	RIG(as_daemon, "");

	rig->one_program = true;
	TEXT_COPY(rig->tasks[1].command, rig->tasks[0].command);
	TEXT_COPY(rig->scripts[1], "other.py");
	analysis_rig_run(rig, 0, MULTIPLIES_NANS, 20);

	/* It is judged once before the resolver has told which script it runs. */
	analysis_rig_sample(rig, 1, MULTIPLIES_NANS, 5);
	analysis_judge(rig->analysis, rig->now);
	for (int second = 0; second < 20; second++) {
		analysis_rig_sample(rig, 0, MULTIPLIES_NANS, 10);
		analysis_rig_run(rig, 1, MULTIPLIES_NANS, 1);
	}
	ck_assert_uint_eq(rig->snapshot.finding_count, 2);
	ck_assert_uint_eq(rig->snapshot.findings[0].processes, 1);
	ck_assert_uint_eq(rig->snapshot.findings[1].processes, 1);
}
END_TEST

static void move_to(struct analysis_rig *rig, unsigned process, const char *workload)
{
	TEXT_COPY(rig->workloads[process].name, workload);
	TEXT_COPY(rig->workloads[process].cgroup, workload);
	rig->tasks[process].cgroup_id++;
}

START_TEST(baseline_is_stored_under_the_workload_that_a_process_has_moved_to)
{
	RIG(as_daemon, "");
	const struct baselines *baselines = analysis_baselines(rig->analysis);

	analysis_rig_run(rig, 0, MULTIPLIES_ONES, 3);
	move_to(rig, 0, "solver.service");
	analysis_rig_run(rig, 0, MULTIPLIES_ONES, 60);
	ck_assert_uint_eq(baselines->count, 1);
	ck_assert_str_eq(baselines->items[0].key.workload, "solver.service");
}
END_TEST

START_TEST(finding_moves_with_its_example_and_the_rank_that_stays_gets_its_own)
{
	RIG(as_daemon, "");

	rig->one_program = true;
	for (int second = 0; second < 40; second++) {
		if (second == 20) {
			ck_assert_str_eq(rig_announced, "+");
			move_to(rig, rig->snapshot.findings[0].owner.pid - FIRST_PID, "elsewhere");
		}
		analysis_rig_sample(rig, 0, MULTIPLIES_NANS, 10);
		analysis_rig_run(rig, 1, MULTIPLIES_NANS, 1);
	}

	const struct finding *findings = rig->snapshot.findings;
	ck_assert_str_eq(rig_announced, "++");
	ck_assert_str_ne(findings[0].id, findings[1].id);
	ck_assert_str_ne(findings[0].owner.workload, findings[1].owner.workload);
}
END_TEST

START_TEST(pod_keeps_its_name_over_a_reload_until_it_has_been_read_again)
{
	RIG(as_daemon, "");

	move_to(rig, 0, "prod/web");
	analysis_rig_run(rig, 0, MULTIPLIES_ONES, 2);
	TEXT_COPY(rig->workloads[0].name, "kubernetes");
	rig->workloads[0].provisional = true;
	analysis_rig_reload(rig, "");
	ck_assert_str_eq(analysis_rig_wait(rig, 2)->processes[0].owner.workload, "prod/web");

	TEXT_COPY(rig->workloads[0].name, "web");
	rig->workloads[0].provisional = false;
	ck_assert_str_eq(analysis_rig_wait(rig, 2)->processes[0].owner.workload, "web");
}
END_TEST

static struct workload *enter_new_pod(struct analysis_rig *rig)
{
	move_to(rig, 0, "kubernetes");
	rig->workloads[0].provisional = true;
	return &rig->workloads[0];
}

START_TEST(new_pod_is_never_shown_under_a_provisional_name_and_loses_no_time)
{
	RIG(as_daemon, "");
	struct workload *pod = enter_new_pod(rig);

	const struct snapshot *snapshot = analysis_rig_run(rig, 0, MULTIPLIES_ONES, 1);
	ck_assert_uint_eq(snapshot->process_count + snapshot->workload_count, 0);

	rig_ended[0] = true;
	TEXT_COPY(pod->name, "prod/web");
	pod->provisional = false;
	analysis_rig_wait(rig, 1);
	ck_assert(snapshot->workload_count == 1 && snapshot->plain_workload_count == 1);
	ck_assert_str_eq(snapshot->workloads[0].workload, "prod/web");
	ck_assert_uint_eq(mix_total(&snapshot->workloads[0].mix), roundup(NS_PER_S, PERIOD_NS));
	ck_assert_uint_eq(mix_total(&snapshot->plain_workloads[0].mix),
			  roundup(NS_PER_S, PERIOD_NS));
}
END_TEST

START_TEST(pod_whose_name_never_comes_gets_its_finding_under_the_provisional_one)
{
	RIG(as_daemon, "");

	enter_new_pod(rig);
	const struct snapshot *snapshot = analysis_rig_run(rig, 0, MULTIPLIES_NANS, 20);
	ck_assert_uint_eq(snapshot->finding_count, 1);
	ck_assert_str_eq(snapshot->findings[0].owner.workload, "kubernetes");
	ck_assert_uint_eq(mix_total(&snapshot->workloads[0].mix),
			  roundup(20 * NS_PER_S, PERIOD_NS));
}
END_TEST

START_TEST(script_whose_name_was_late_is_asked_for_again_and_its_silence_applies)
{
	RIG(as_daemon, "[silence known]\nscript = train.py");

	rig->answers_are_late = true;
	const struct snapshot *snapshot = analysis_rig_run(rig, 0, MULTIPLIES_NANS, 20);
	ck_assert_int_eq(snapshot->findings[0].state, STATE_ACTIVE);

	rig->answers_are_late = false;
	analysis_rig_run(rig, 0, MULTIPLIES_NANS, 6);
	ck_assert_uint_eq(snapshot->finding_count, 1);
	ck_assert_int_eq(snapshot->findings[0].state, STATE_SILENCED);
}
END_TEST

START_TEST(wall_clock_that_is_a_year_ahead_for_a_moment_loses_nothing)
{
	RIG(as_daemon, "");
	const uint64_t year_ns = NS_PER_S * 365 * 86400;

	analysis_rig_run(rig, 1, MULTIPLIES_ONES, 60);
	analysis_rig_run(rig, 0, MULTIPLIES_NANS, 20);
	rig_ended[0] = rig_ended[1] = true;
	analysis_rig_wait(rig, 10);
	size_t baselines = analysis_baselines(rig->analysis)->count;

	rig->now.wall_ns += year_ns;
	analysis_rig_wait(rig, 3);
	rig->now.wall_ns -= year_ns;
	ck_assert_uint_eq(analysis_rig_wait(rig, 3)->finding_count, 1);
	ck_assert(baselines > 0 && analysis_baselines(rig->analysis)->count == baselines);
}
END_TEST

UNIT_SUITE("analysis", second_script_of_one_interpreter_is_not_counted_in_the_firsts_finding,
	   baseline_is_stored_under_the_workload_that_a_process_has_moved_to,
	   finding_moves_with_its_example_and_the_rank_that_stays_gets_its_own,
	   new_pod_is_never_shown_under_a_provisional_name_and_loses_no_time,
	   pod_whose_name_never_comes_gets_its_finding_under_the_provisional_one,
	   pod_keeps_its_name_over_a_reload_until_it_has_been_read_again,
	   script_whose_name_was_late_is_asked_for_again_and_its_silence_applies,
	   wall_clock_that_is_a_year_ahead_for_a_moment_loses_nothing,
	   workers_of_one_user_share_a_finding_that_outlasts_each_of_them,
	   only_clean_work_is_a_recovery_and_health_lapses_without_samples,
	   long_function_is_one_hot_site_with_nearly_all_of_its_time,
	   crowd_of_baselines_displaces_only_its_own_and_serves_no_other_user,
	   brief_use_of_zmm_counts_as_512_bits_and_high_registers_do_not,
	   threads_that_take_turns_share_a_finding_of_any_kind,
	   crowd_of_processes_stays_within_the_caps_and_no_time_is_lost,
	   finding_is_closed_when_its_process_ends_and_forgotten_after_a_day,
	   ended_process_stays_a_minute_and_an_idle_one_ten,
	   silence_mutes_a_finding_for_as_long_as_it_is_in_the_settings,
	   finding_follows_its_process_to_another_name,
	   crowd_of_one_user_evicts_no_process_and_takes_no_last_label_of_another,
	   silence_can_name_a_script_or_a_user_by_name_or_number,
	   strings_of_forgotten_processes_are_shed_and_those_of_findings_kept,
	   every_process_of_a_command_gets_its_symbols_however_many_there_are)
