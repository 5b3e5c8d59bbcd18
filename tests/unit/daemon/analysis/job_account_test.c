#include "daemon/analysis/job_account.h"
#include "tests/unit/daemon/analysis/job_rig.h"
#include "tests/unit/unit.h"

static struct rig_task start(struct job_rig *rig, double cores, double physical_cores)
{
	struct rig_task task = job_rig_task(rig, 81, ADA);

	job_rig_enter(rig, &task);
	job_account_take_cores(task.job, (struct job_cores){ cores, physical_cores });
	return task;
}

static double seconds_of(const struct job_record *job, enum activity activity)
{
	return ns_to_seconds(job->activity.ns[activity]);
}

static const char *idle_advice(struct job_rig *rig)
{
	const struct opportunities *list = &job_rig_find(rig, "81")->opportunities;

	for (size_t i = 0; i < list->count; i++)
		if (list->items[i].reason == REASON_IDLE_CORES)
			return string_get(&rig->strings, list->items[i].advice);
	return NULL;
}

START_TEST(parts_add_up_to_what_the_job_was_given)
{
	JOB_RIG(rig);
	struct rig_task task = start(rig, 16, 16);

	job_rig_run(rig, &task, 12, 30);
	task.activity = ACTIVITY_WAITING;
	job_rig_run(rig, &task, 12, 70);

	const struct job_record *job = job_rig_find(rig, "81");
	ck_assert_uint_eq(activity_time_total(&job->activity), job->cpu_ns);
	ck_assert_uint_eq(job->cpu_ns + job->idle_ns, 1600 * NS_PER_S);
	ck_assert_double_eq_tol(seconds_of(job, ACTIVITY_VECTOR), 360, 0.01);
	ck_assert_double_eq_tol(ns_to_seconds(job->lost_ns), 400 + 840, 0.01);
	ck_assert_str_eq(job->main_reason, "waiting");
	ck_assert_ptr_nonnull(strstr(idle_advice(rig), "Ask for 12 "));
}
END_TEST

START_TEST(job_that_sleeps_is_all_idle)
{
	JOB_RIG(rig);
	struct rig_task task = start(rig, 4, 4);

	job_rig_run(rig, &task, 0, 20);
	ck_assert_uint_eq(job_rig_find(rig, "81")->idle_ns, 80 * NS_PER_S);
	ck_assert_str_eq(job_rig_find(rig, "81")->main_reason, "idle-cores");
	ck_assert_ptr_nonnull(strstr(idle_advice(rig), "hardly run"));
}
END_TEST

START_TEST(job_with_one_core_is_not_told_to_ask_for_fewer)
{
	JOB_RIG(rig);
	struct rig_task task = start(rig, 1, 1);

	job_rig_run(rig, &task, 0, 20);
	ck_assert_str_eq(idle_advice(rig), "It has hardly run. If it is stuck, end it.");
	job_rig_run(rig, &task, 0.8, 20);
	ck_assert_str_has(idle_advice(rig), "It used 40% of the CPU time");
	ck_assert_ptr_null(strstr(idle_advice(rig), "--cpus-per-task"));
}
END_TEST

START_TEST(no_idle_cores_for_a_job_that_uses_its_cores_or_has_none_of_its_own)
{
	static const struct {
		double cores, physical_cores, busy;
	} jobs[] = { { 16, 16, 14.5 }, { 16, 8, 7.9 }, { 1, 1, 0.6 }, { 0, 0, 0.1 } };

	for (size_t i = 0; i < ARRAY_LEN(jobs); i++) {
		JOB_RIG(rig);
		struct rig_task task = start(rig, jobs[i].cores, jobs[i].physical_cores);

		job_rig_run(rig, &task, jobs[i].busy, 100);
		ck_assert_ptr_null(idle_advice(rig));
	}
}
END_TEST

START_TEST(cgroup_gives_the_total_and_time_that_samples_cannot_explain_is_unobserved)
{
	JOB_RIG(rig);
	struct rig_task task = start(rig, 0, 0);

	job_rig_run(rig, &task, 1, 20);
	task.cgroup_cpu_ns += NS_PER_S;
	job_rig_run(rig, &task, 0, 1);
	ck_assert_double_eq_tol(seconds_of(job_rig_find(rig, "81"), ACTIVITY_VECTOR), 21, 0.01);

	task.cgroup_cpu_ns += 1000 * NS_PER_S;
	job_rig_run(rig, &task, 0, 1);
	ck_assert_double_eq_tol(seconds_of(job_rig_find(rig, "81"), ACTIVITY_UNOBSERVED), 1000, 10);
}
END_TEST

START_TEST(time_after_the_last_reading_comes_from_samples)
{
	JOB_RIG(rig);
	struct rig_task task = start(rig, 1, 1);

	job_rig_run(rig, &task, 1, 10);
	task.is_unread = true;
	job_rig_run(rig, &task, 1, 5);
	job_rig_end(rig, &task);
	ck_assert_uint_eq(job_rig_find(rig, "81")->cpu_ns, 15 * NS_PER_S);
	ck_assert_uint_eq(job_rig_find(rig, "81")->idle_ns, 0);
}
END_TEST

START_TEST(late_samples_of_time_that_a_reading_has_counted_add_nothing)
{
	JOB_RIG(rig);
	struct rig_task task = start(rig, 1, 1);

	job_rig_run(rig, &task, 1, 10);
	uint64_t read_ns = rig->now.monotonic_ns;

	/* They arrive a round later, and the second one only after the cgroup has gone. */
	job_rig_pass(rig, 1);
	jobs_take_sample(&task.member, read_ns - NS_PER_MS, NS_PER_S);
	job_account_lose_cgroup(task.job, rig->now.monotonic_ns);
	job_rig_pass(rig, 1);
	jobs_take_sample(&task.member, read_ns + NS_PER_MS, 250 * NS_PER_MS);
	job_rig_end(rig, &task);
	ck_assert_uint_eq(job_rig_find(rig, "81")->cpu_ns, 10250 * NS_PER_MS);
}
END_TEST

START_TEST(no_part_falls_when_earlier_time_turns_out_to_be_waiting)
{
	JOB_RIG(rig);
	struct rig_task task = start(rig, 1, 1);

	job_rig_run(rig, &task, 1, 100);
	task.process.activity.ns[ACTIVITY_VECTOR] -= 30 * NS_PER_S;
	task.process.activity.ns[ACTIVITY_WAITING] += 30 * NS_PER_S;
	for (int second = 0; second < 200; second++) {
		struct activity_time before = job_rig_find(rig, "81")->activity;

		job_rig_run(rig, &task, 1, 1);
		const struct job_record *job = job_rig_find(rig, "81");
		ck_assert_uint_eq(activity_time_total(&job->activity), job->cpu_ns);
		for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
			ck_assert_uint_ge(job->activity.ns[activity], before.ns[activity]);
	}
	ck_assert_double_eq_tol(seconds_of(job_rig_find(rig, "81"), ACTIVITY_WAITING), 30, 0.1);
}
END_TEST

START_TEST(operations_and_functions_are_those_of_all_its_processes)
{
	JOB_RIG(rig);
	struct rig_task first = start(rig, 1, 1), second = first;
	struct rig_task *tasks[] = { &first, &second };

	second.member = (struct job_member){ 0 };
	job_rig_enter(rig, &second);
	for (size_t i = 0; i < ARRAY_LEN(tasks); i++) {
		struct process_record *process = &tasks[i]->process;

		process->operations.counts[OPERATION_FLOPS] = 1e9;
		process->functions = (struct hot_functions){ { { .time_share = 1 } }, 1 };
		process->functions.items[0].frame.function =
			string_intern(&rig->strings, i ? "solve" : "read_mesh");
		job_rig_run(rig, tasks[i], 1, i ? 30 : 10);
		jobs_leave(&rig->jobs, &tasks[i]->member, process);
	}
	job_rig_pass(rig, 1);

	const struct job_record *job = job_rig_find(rig, "81");
	ck_assert_double_eq(job->operations.counts[OPERATION_FLOPS], 2e9);
	ck_assert_str_eq(string_get(&rig->strings, job->functions.items[0].frame.function),
			 "solve");
	ck_assert_double_eq_tol(job->functions.items[0].time_share, 0.75, 1e-9);
}
END_TEST

UNIT_SUITE("job_account", parts_add_up_to_what_the_job_was_given, job_that_sleeps_is_all_idle,
	   job_with_one_core_is_not_told_to_ask_for_fewer,
	   no_idle_cores_for_a_job_that_uses_its_cores_or_has_none_of_its_own,
	   cgroup_gives_the_total_and_time_that_samples_cannot_explain_is_unobserved,
	   time_after_the_last_reading_comes_from_samples,
	   late_samples_of_time_that_a_reading_has_counted_add_nothing,
	   no_part_falls_when_earlier_time_turns_out_to_be_waiting,
	   operations_and_functions_are_those_of_all_its_processes)
