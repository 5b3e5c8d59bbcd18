#include "tests/unit/daemon/analysis/job_rig.h"
#include "tests/unit/unit.h"

#define RANKS 64
#define SAMPLE_NS (250 * NS_PER_MS)
#define TWO_SPANS_S 241

/* What a process does in each second, in CPUs. */
struct habit {
	double work;
	double waiting;
	enum activity work_is;
};

/* Together, the ranks of a host that do this have more work than three that do nothing else. */
static const struct habit deadlocked = { 0.05, 0.95, ACTIVITY_KERNEL };

static struct rig_task ranks[RANKS];

static struct habit works(double work, double waiting)
{
	return (struct habit){ work, waiting, ACTIVITY_OTHER };
}

static void start(struct job_rig *rig)
{
	const struct rig_task task = job_rig_task(rig, 81, ADA);

	for (size_t i = 0; i < RANKS; i++) {
		ranks[i] = task;
		job_rig_enter(rig, &ranks[i]);
	}
}

static void use_a_second(struct job_rig *rig, struct rig_task *task, struct habit habit)
{
	task->process.activity.ns[habit.work_is] += (uint64_t)(habit.work * NS_PER_S);
	task->process.activity.ns[ACTIVITY_WAITING] += (uint64_t)(habit.waiting * NS_PER_S);
	if (habit.work + habit.waiting > 0)
		jobs_take_sample(&task->member, rig->now.monotonic_ns, SAMPLE_NS);
	jobs_hear_process(&rig->jobs, &task->member, &task->process);
}

static void run_a_second(struct job_rig *rig, struct habit first, struct habit others)
{
	rig->now.monotonic_ns += NS_PER_S;
	jobs_begin_round(&rig->jobs, rig->now);
	for (size_t i = 0; i < RANKS; i++)
		use_a_second(rig, &ranks[i], i == 0 ? first : others);
	jobs_end_round(&rig->jobs);
}

static bool only_waits_after(struct job_rig *rig, struct habit first, struct habit others)
{
	for (int second = 0; second < TWO_SPANS_S; second++)
		run_a_second(rig, first, others);
	return job_rig_find(rig, "81")->only_waits;
}

START_TEST(many_ranks_only_wait_unless_one_of_them_works)
{
	JOB_RIG(rig);

	start(rig);
	ck_assert(!only_waits_after(rig, works(1, 0), works(1, 0)));
	ck_assert(only_waits_after(rig, deadlocked, deadlocked));
	ck_assert(!only_waits_after(rig, works(0.2, 0.8), deadlocked));

	/* A launcher that wakes now and then, and a helper that does light I/O. */
	ck_assert(only_waits_after(rig, works(0.01, 0), deadlocked));
	ck_assert(!only_waits_after(rig, works(0.1, 0), deadlocked));

	/* One thread of sixteen works. */
	ck_assert(!only_waits_after(rig, works(1, 15), deadlocked));
}
END_TEST

START_TEST(job_that_scales_badly_gets_somewhere)
{
	const struct habit computes = { 0.02, 0.98, ACTIVITY_VECTOR };
	JOB_RIG(rig);

	start(rig);
	ck_assert(!only_waits_after(rig, works(0.1, 0.9), works(0.1, 0.9)));
	ck_assert(!only_waits_after(rig, computes, computes));
}
END_TEST

START_TEST(job_that_falls_asleep_no_longer_waits)
{
	JOB_RIG(rig);

	start(rig);
	ck_assert(only_waits_after(rig, deadlocked, deadlocked));
	ck_assert(!only_waits_after(rig, works(0, 0), works(0, 0)));
}
END_TEST

START_TEST(brief_commands_in_a_row_are_work)
{
	JOB_RIG(rig);

	start(rig);
	for (int second = 0; second < TWO_SPANS_S; second++) {
		struct rig_task command = { ranks[0].identity,
					    .process.owner = ranks[0].process.owner };

		command.process.activity.ns[ACTIVITY_OTHER] = NS_PER_S / 2;
		jobs_enter(&rig->jobs, &command.member, &command.identity, &command.process.owner);
		jobs_leave(&rig->jobs, &command.member, &command.process);
		run_a_second(rig, deadlocked, deadlocked);
	}
	ck_assert(!job_rig_find(rig, "81")->only_waits);
}
END_TEST

UNIT_SUITE("job_stall", many_ranks_only_wait_unless_one_of_them_works,
	   job_that_scales_badly_gets_somewhere, job_that_falls_asleep_no_longer_waits,
	   brief_commands_in_a_row_are_work)
