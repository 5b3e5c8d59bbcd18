/* What only several processes together can show: imbalance, too many threads, and pooled health. */
#include "tests/unit/daemon/analysis/rig.h"
#include "tests/unit/unit.h"

#include <vecmond/text.h>

#define RIG() CLEANUP(analysis_rig_freep) struct analysis_rig *rig = new_rig()

#define SAMPLES_PER_SECOND 10

static struct analysis_rig *new_rig(void)
{
	struct analysis_rig *rig = analysis_rig_new((struct analysis_options){ 0 }, "");

	rig->one_program = true;
	return rig;
}

/* Each process works in so many of its samples, by chance, and waits in the others. */
static void run(struct analysis_rig *rig, const double work[], unsigned count,
		enum rig_work waiting, unsigned seconds)
{
	static uint64_t seed = 5;

	while (seconds-- > 0) {
		const struct moment start = rig->now;

		for (unsigned n = 0; n < SAMPLES_PER_SECOND * count; n++) {
			bool works = (double)(unit_random(&seed) % 1000) < 1000 * work[n % count];

			rig->now.monotonic_ns = start.monotonic_ns + n / count * PERIOD_NS;
			analysis_rig_sample(rig, n % count, works ? MULTIPLIES_ZMM : waiting, 1);
		}
		rig->now = start;
		analysis_rig_wait(rig, 1);
	}
}

/* NULL if the process has none for this reason. */
static const struct opportunity *find(const struct analysis_rig *rig, unsigned process,
				      enum reason reason)
{
	for (size_t i = 0; i < rig->snapshot.process_count; i++) {
		const struct process_record *record = &rig->snapshot.processes[i];

		for (size_t n = 0; n < record->opportunities.count; n++)
			if (record->owner.pid == FIRST_PID + process &&
			    record->opportunities.items[n].reason == reason)
				return &record->opportunities.items[n];
	}
	return NULL;
}

static const char *advice(const struct analysis_rig *rig, unsigned process, enum reason reason)
{
	const struct opportunity *found = find(rig, process, reason);

	return found ? string_get(&rig->snapshot.strings, found->advice) : "";
}

START_TEST(ranks_that_wait_for_a_busier_one_are_told_by_how_much)
{
	RIG();

	run(rig, (const double[]){ 1, 0, 0, 1 }, 4, POLLS_IN_MPI, 30);
	ck_assert_str_has(advice(rig, 1, REASON_IMBALANCE),
			  "Of 4 ranks on this host, the busiest works 2.0 times");
	ck_assert_double_gt(find(rig, 1, REASON_IMBALANCE)->time_share, 0.9);
	ck_assert(!find(rig, 0, REASON_IMBALANCE) && !find(rig, 1, REASON_SPIN));
}
END_TEST

START_TEST(many_even_ranks_are_never_uneven_by_chance)
{
	RIG();
	double work[64];

	for (size_t i = 0; i < ARRAY_LEN(work); i++)
		work[i] = 0.6;
	for (int second = 0; second < 40; second++) {
		run(rig, work, ARRAY_LEN(work), POLLS_IN_MPI, 1);
		for (unsigned rank = 0; rank < ARRAY_LEN(work); rank++)
			ck_assert_ptr_null(find(rig, rank, REASON_IMBALANCE));
	}
	ck_assert_str_has(advice(rig, 0, REASON_SPIN), "The ranks wait");
}
END_TEST

START_TEST(ranks_of_an_earlier_run_are_not_compared_with_these)
{
	RIG();

	analysis_rig_run(rig, 2, MULTIPLIES_ZMM, 100);
	rig_ended[2] = true;
	run(rig, (const double[]){ 0.5, 0.5 }, 2, POLLS_IN_MPI, 20);
	rig_ended[2] = false;
	ck_assert(find(rig, 0, REASON_SPIN) && find(rig, 1, REASON_SPIN));
}
END_TEST

START_TEST(ranks_that_all_come_to_wait_are_told_of_a_deadlock)
{
	RIG();

	run(rig, (const double[]){ 1, 1 }, 2, POLLS_IN_MPI, 300);
	run(rig, (const double[]){ 0, 0 }, 2, POLLS_IN_MPI, 20);
	ck_assert_str_has(advice(rig, 0, REASON_SPIN), "The ranks wait");
	run(rig, (const double[]){ 0, 0 }, 2, POLLS_IN_MPI, 30);
	ck_assert_str_has(advice(rig, 0, REASON_SPIN), "deadlocked");
}
END_TEST

START_TEST(threads_are_too_many_only_if_they_want_more_cpus_than_they_have_and_that_costs)
{
	static const struct {
		double threads; /* Of each of two processes. */
		uint64_t allowed;
		double work;
		const char *advice;
	} cases[] = {
		{ 4, 0xf, 0.3,
		  "8 threads in 2 processes take turns on 4 CPUs, and spin while they wait for one "
		  "that is not running. Set OPENBLAS_NUM_THREADS=2." },
		{ 2, 0x3, 1,
		  "4 threads in 2 processes take turns on 2 CPUs, because they are bound to those "
		  "of the 4" },
		{ 1, 0x1, 0.3, "Run at most 1 process," },
		{ 2.2, 0xf, 0.3, NULL },
		{ 4, 0xf, 1, NULL },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		RIG();

		rig->runnable_threads[0] = rig->runnable_threads[1] = cases[i].threads;
		rig->allowed_cpus = cases[i].allowed;
		rig->tasks[0].tid = rig->tasks[1].tid = FIRST_PID + 9;
		run(rig, (const double[]){ cases[i].work, cases[i].work }, 2, SPINS, 20);
		if (cases[i].advice)
			ck_assert_str_has(advice(rig, 1, REASON_OVERSUBSCRIBED), cases[i].advice);
		else
			ck_assert_ptr_null(find(rig, 1, REASON_OVERSUBSCRIBED));
	}
}
END_TEST

START_TEST(brief_clean_processes_vouch_together_and_brief_doubtful_ones_do_not)
{
	const enum rig_work work[] = { MULTIPLIES_ONES, MULTIPLIES_NANS };

	for (unsigned i = 0; i < ARRAY_LEN(work); i++) {
		RIG();

		rig->one_program = false;
		for (unsigned job = 0; job < 12; job++) {
			unsigned process = 100 * (1 + i) + job;

			analysis_rig_run(rig, process, work[i], 2);
			rig_ended[process] = true;
			ck_assert_uint_eq(snapshot_running(&rig->snapshot, VERDICT_HEALTHY), 0);
			ck_assert(job > 0 || rig->snapshot.status.pooled_cpus == 0);
		}
		ck_assert_double_eq_tol(rig->snapshot.status.pooled_cpus, i == 0 ? 1 : 0, 0.15);
		ck_assert_double_eq(analysis_rig_wait(rig, 120)->status.pooled_cpus, 0);
	}
}
END_TEST

UNIT_SUITE("peers", ranks_that_wait_for_a_busier_one_are_told_by_how_much,
	   many_even_ranks_are_never_uneven_by_chance,
	   ranks_of_an_earlier_run_are_not_compared_with_these,
	   ranks_that_all_come_to_wait_are_told_of_a_deadlock,
	   threads_are_too_many_only_if_they_want_more_cpus_than_they_have_and_that_costs,
	   brief_clean_processes_vouch_together_and_brief_doubtful_ones_do_not)
