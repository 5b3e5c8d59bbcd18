#include "daemon/state/stored.h"
#include "tests/unit/daemon/analysis/job_rig.h"
#include "tests/unit/unit.h"

#define HOUR_NS (3600 * NS_PER_S)

/* A whole job of one second. The last of its findings is a fault. */
static void run(struct job_rig *rig, unsigned id, uint32_t uid, unsigned findings)
{
	struct rig_task task = job_rig_task(rig, id, uid);

	job_rig_run(rig, &task, 1, 1);
	for (unsigned i = 0; i < findings; i++)
		job_rig_finding(rig, &task, i + 1 < findings ? SEVERITY_INFO : SEVERITY_WARNING);
	job_rig_end(rig, &task);
}

START_TEST(record_stays_for_a_day)
{
	JOB_RIG(rig);

	run(rig, 81, ADA, 1);
	ck_assert_int_eq(job_rig_find(rig, "81")->verdict, VERDICT_SICK);
	job_rig_pass(rig, 86390);
	ck_assert_ptr_nonnull(job_rig_find(rig, "81"));
	job_rig_pass(rig, 20);
	ck_assert_ptr_null(job_rig_find(rig, "81"));
}
END_TEST

START_TEST(job_that_was_not_judged_is_not_healthy)
{
	JOB_RIG(rig);

	run(rig, 81, ADA, 0);
	ck_assert_int_eq(job_rig_find(rig, "81")->verdict, VERDICT_UNKNOWN);
}
END_TEST

START_TEST(fault_takes_the_place_of_a_note)
{
	JOB_RIG(rig);

	run(rig, 81, ADA, JOB_FINDINGS_MAX + 2);
	ck_assert_uint_eq(job_rig_find(rig, "81")->finding_count, JOB_FINDINGS_MAX);
	ck_assert_int_eq(job_rig_find(rig, "81")->findings[0].severity, SEVERITY_WARNING);
}
END_TEST

START_TEST(only_the_time_from_the_first_to_the_last_sign_of_a_fault_is_sick)
{
	JOB_RIG(rig);
	struct rig_task task = job_rig_task(rig, 81, ADA);

	job_rig_run(rig, &task, 2, 12);
	struct finding *finding = job_rig_finding(rig, &task, SEVERITY_CRITICAL);
	finding->first_seen_ns -= 2 * NS_PER_S;
	task.process.verdict = VERDICT_SICK;
	for (int second = 0; second < 3; second++) {
		finding->last_seen_ns += NS_PER_S;
		job_rig_run(rig, &task, 2, 1);
	}
	job_rig_run(rig, &task, 2, 22);
	job_rig_end(rig, &task);
	ck_assert_double_eq_tol(ns_to_seconds(job_rig_find(rig, "81")->sick_ns), 2 * 5, 0.01);
}
END_TEST

START_TEST(requeued_job_has_a_record_for_each_run)
{
	JOB_RIG(rig);

	run(rig, 81, ADA, 1);
	job_rig_pass(rig, 5);
	run(rig, 81, BOB, 0);
	const struct job_record *latest = job_rig_find(rig, "81");
	ck_assert_uint_eq(rig->snapshot.job_count, 2);
	ck_assert(latest[0].uid == BOB && latest[0].finding_count == 0);
	ck_assert(latest[1].uid == ADA && latest[1].verdict == VERDICT_SICK);
	ck_assert_uint_eq(latest[0].cpu_ns, NS_PER_S);
}
END_TEST

START_TEST(remnant_of_a_run_neither_revives_it_nor_starts_another)
{
	JOB_RIG(rig);
	struct rig_task task = job_rig_task(rig, 81, ADA);
	const struct job_cgroup own = task.identity.cgroup;
	const struct job_cgroup unseen = { 0 };
	const struct job_cgroup other_hierarchy = { .inode = 99, .device = 2, .next_step = 1 };
	const struct job_cgroup remnants[] = { own, unseen, other_hierarchy };

	job_rig_run(rig, &task, 1, 1);
	job_rig_end(rig, &task);
	for (size_t i = 0; i < ARRAY_LEN(remnants); i++) {
		task.identity.cgroup = remnants[i];
		job_rig_enter(rig, &task);
		ck_assert_uint_ne(job_rig_find(rig, "81")->ended_ns, 0);
		ck_assert_uint_eq(rig->snapshot.job_count, 1);
	}
	ck_assert_uint_eq(job_rig_ends, 1);

	/* A later step is no remnant, in whichever hierarchy it is seen. */
	task.identity.cgroup.next_step = 2;
	job_rig_enter(rig, &task);
	ck_assert_uint_eq(job_rig_find(rig, "81")->ended_ns, 0);
}
END_TEST

START_TEST(cgroup_that_is_made_again_for_a_later_step_is_the_same_run)
{
	static const struct {
		bool spans_job;
		unsigned pause_s;
		size_t records;
	} cases[] = { { false, 60, 1 }, { true, 60, 2 }, { false, 3600, 2 } };

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		JOB_RIG(rig);

		run(rig, 81, 0, 0);
		job_rig_pass(rig, cases[i].pause_s);
		struct rig_task task = job_rig_task(rig, 81, ADA);
		task.identity.cgroup.next_step = 2;
		task.identity.cgroup.spans_job = cases[i].spans_job;
		job_rig_run(rig, &task, 1, 1);
		ck_assert_uint_eq(job_rig_find(rig, "81")->uid, ADA);
		ck_assert_uint_eq(rig->snapshot.job_count, cases[i].records);
		ck_assert_uint_eq(rig->snapshot.jobs[0].cpu_ns, (3 - cases[i].records) * NS_PER_S);
	}
}
END_TEST

START_TEST(finding_that_is_silenced_still_gets_its_outcome)
{
	JOB_RIG(rig);
	struct rig_task task = job_rig_task(rig, 81, ADA);

	job_rig_run(rig, &task, 1, 1);
	struct finding *finding = job_rig_finding(rig, &task, SEVERITY_WARNING);
	job_rig_run(rig, &task, 1, 1);
	strcpy(finding->silence, "known");
	strcpy(job_rig_finding(rig, &task, SEVERITY_CRITICAL)->silence, "from the start");
	finding->state = STATE_RESOLVED;
	finding->outcome = OUTCOME_RECOVERED;
	job_rig_run(rig, &task, 1, 1);

	const struct job_record *job = job_rig_find(rig, "81");
	ck_assert_uint_eq(job->finding_count, 1);
	ck_assert(job->findings[0].silenced && job->findings[0].outcome == OUTCOME_RECOVERED);
}
END_TEST

START_TEST(setting_the_wall_clock_loses_no_job_and_no_fault)
{
	JOB_RIG(rig);

	run(rig, 80, ADA, 0);
	struct rig_task task = job_rig_task(rig, 81, ADA);
	job_rig_run(rig, &task, 1, 10);
	rig->now.wall_ns += 48 * HOUR_NS;
	job_rig_run(rig, &task, 1, 3);
	rig->now.wall_ns -= 49 * HOUR_NS;
	job_rig_run(rig, &task, 1, 2);
	job_rig_finding(rig, &task, SEVERITY_WARNING);
	job_rig_end(rig, &task);

	ck_assert_ptr_nonnull(job_rig_find(rig, "80"));
	ck_assert_int_eq(job_rig_find(rig, "81")->verdict, VERDICT_SICK);
	ck_assert_uint_eq(job_rig_find(rig, "81")->elapsed_ns, 15 * NS_PER_S);
}
END_TEST

START_TEST(names_from_roots_set_up_do_not_reach_the_user)
{
	JOB_RIG(rig);
	struct rig_task init = job_rig_task(rig, 81, 0), user = init;

	init.process.opportunities = (struct opportunities){
		{ { .function = string_intern(&rig->strings, "secret"), .gain_at_most = 2 } }, 1
	};
	job_rig_run(rig, &init, 1, 5);
	ck_assert_uint_eq(job_rig_find(rig, "81")->opportunities.count, 1);
	jobs_leave(&rig->jobs, &init.member, &init.process);

	user.process.owner.uid = ADA;
	job_rig_run(rig, &user, 1, 1);
	ck_assert_uint_eq(job_rig_find(rig, "81")->uid, ADA);
	ck_assert_uint_eq(job_rig_find(rig, "81")->opportunities.count, 0);
}
END_TEST

START_TEST(flood_of_jobs_is_bounded_and_pushes_out_only_its_own)
{
	JOB_RIG(rig);
	JOB_RIG(next);
	const struct stored_file *file = &stored_files[stored_file_count - 1];
	CLEANUP(freep) char *text = NULL;

	run(rig, 1, BOB, 0);
	run(rig, 2, ADA, 1);
	for (unsigned id = 3; id <= 5000; id++)
		run(rig, id, ADA, 0);
	ck_assert(job_rig_find(rig, "1") && job_rig_find(rig, "2") && job_rig_find(rig, "5000"));
	ck_assert_ptr_null(job_rig_find(rig, "3"));
	ck_assert_uint_eq(job_rig_ends, 5000);
	ck_assert_uint_eq(rig->snapshot.job_count, ENDED_JOBS_MAX);
	ck_assert_uint_eq(rig->snapshot.status.overflows[LIMIT_JOBS], 5000 - ENDED_JOBS_MAX);

	ck_assert_int_eq(stored_render(file, &(struct memory){ .jobs = &rig->jobs }, 0, &text),
			 ENDED_JOBS_MAX);
	ck_assert_uint_lt(strlen(text), 2 << 20);
	cJSON *root = cJSON_Parse(text);
	for (int twice = 0; twice < 2; twice++)
		ck_assert_int_eq(stored_merge(file, &(struct memory){ .jobs = &next->jobs }, root),
				 0);
	cJSON_Delete(root);
	ck_assert_int_eq(job_rig_find(next, "2")->verdict, VERDICT_SICK);
	ck_assert_uint_eq(next->snapshot.job_count, ENDED_JOBS_MAX);
}
END_TEST

START_TEST(job_that_ended_while_vecmond_was_down_keeps_the_second_of_its_end)
{
	JOB_RIG(rig);
	uint64_t seen_s = rig->now.wall_ns / NS_PER_S - 60;
	const struct job stored = { .record = { .job = string_intern(&rig->strings, "81"),
						.started_ns = (seen_s - 5) * NS_PER_S,
						.elapsed_ns = 5 * NS_PER_S } };
	struct moment read_apart = rig->now;

	read_apart.wall_ns += NS_PER_S / 1000;
	ck_assert_int_eq(jobs_restore(&rig->jobs, &stored, seen_s * NS_PER_S, read_apart), 0);
	job_rig_pass(rig, 60);
	ck_assert_uint_eq(job_rig_find(rig, "81")->ended_ns / NS_PER_S, seen_s);
}
END_TEST

UNIT_SUITE("jobs", record_stays_for_a_day, job_that_was_not_judged_is_not_healthy,
	   fault_takes_the_place_of_a_note,
	   only_the_time_from_the_first_to_the_last_sign_of_a_fault_is_sick,
	   requeued_job_has_a_record_for_each_run,
	   remnant_of_a_run_neither_revives_it_nor_starts_another,
	   cgroup_that_is_made_again_for_a_later_step_is_the_same_run,
	   finding_that_is_silenced_still_gets_its_outcome,
	   setting_the_wall_clock_loses_no_job_and_no_fault,
	   names_from_roots_set_up_do_not_reach_the_user,
	   flood_of_jobs_is_bounded_and_pushes_out_only_its_own,
	   job_that_ended_while_vecmond_was_down_keeps_the_second_of_its_end)
