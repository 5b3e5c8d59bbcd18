#include "tests/unit/daemon/analysis/job_rig.h"

#include "daemon/analysis/job_account.h"
#include "tests/unit/unit.h"

#include <vecmond/text.h>

unsigned job_rig_ends;

static void count_end(const struct string_table *strings, const struct job_record *job)
{
	(void)strings, (void)job;
	job_rig_ends++;
}

static void give_round(struct job_rig *rig, struct rig_task *task)
{
	jobs_begin_round(&rig->jobs, rig->now);
	for (size_t i = 0; i < rig->finding_count; i++)
		jobs_hear_finding(&rig->jobs, &rig->findings[i], true);
	if (task && task->member.job)
		jobs_hear_process(&rig->jobs, &task->member, &task->process);
	jobs_end_round(&rig->jobs);
}

static void tick(struct job_rig *rig, uint64_t seconds)
{
	rig->now.monotonic_ns += seconds * NS_PER_S;
	rig->now.wall_ns += seconds * NS_PER_S;
}

void job_rig_pass(struct job_rig *rig, uint64_t seconds)
{
	tick(rig, seconds);
	give_round(rig, NULL);
}

struct job_rig *job_rig_new(void)
{
	struct job_rig *rig = calloc(1, sizeof(*rig));

	ck_assert_ptr_nonnull(rig);
	job_rig_ends = 0;
	jobs_init(&rig->jobs, &rig->strings, count_end);
	rig->now = (struct moment){ clock_ns(CLOCK_MONOTONIC), clock_ns(CLOCK_REALTIME) };
	job_rig_pass(rig, 0);
	return rig;
}

struct rig_task job_rig_task(struct job_rig *rig, unsigned id, uint32_t uid)
{
	struct rig_task task = {
		.identity = { .scheduler = SCHEDULER_SLURM,
			      .folder = "/job",
			      .cgroup = { .inode = ++rig->last_inode,
					  .device = 1,
					  .made_ns = rig->now.wall_ns,
					  .next_step = 1 } },
		.process.owner = { .uid = uid, .workload = "slurm" },
	};

	TEXT_FORMAT(task.identity.id, "%u", id);
	task.process.owner.job = string_intern(&rig->strings, task.identity.id);
	return task;
}

void job_rig_enter(struct job_rig *rig, struct rig_task *task)
{
	jobs_enter(&rig->jobs, &task->member, &task->identity, &task->process.owner);
	task->job = task->member.job;
	give_round(rig, task);
}

void job_rig_run(struct job_rig *rig, struct rig_task *task, double cpus, unsigned seconds)
{
	uint64_t ns = (uint64_t)(cpus * (double)NS_PER_S);

	if (!task->job)
		job_rig_enter(rig, task);
	while (seconds-- > 0) {
		tick(rig, 1);
		task->process.mix.ns[CLASS_FP_FMA][WIDTH_256] += ns;
		task->cgroup_cpu_ns += ns;
		task->process.activity.ns[task->activity] += ns;
		if (!task->is_unread)
			job_account_take_reading(task->job, &task->cgroup_cpu_ns,
						 rig->now.monotonic_ns);
		jobs_take_sample(&task->member, rig->now.monotonic_ns - NS_PER_S / 2, ns);
		give_round(rig, task);
	}
}

void job_rig_end(struct job_rig *rig, struct rig_task *task)
{
	job_account_lose_cgroup(task->job, rig->now.monotonic_ns);
	jobs_leave(&rig->jobs, &task->member, &task->process);
	for (size_t i = 0; i < rig->finding_count; i++)
		if (rig->findings[i].owner.job == task->process.owner.job) {
			rig->findings[i].state = STATE_RESOLVED;
			rig->findings[i].outcome = rig->findings[i].outcome ?: OUTCOME_ENDED;
		}
	give_round(rig, NULL);
}

struct finding *job_rig_finding(struct job_rig *rig, const struct rig_task *task,
				enum severity severity)
{
	struct finding *finding = &rig->findings[rig->finding_count++];

	*finding = (struct finding){ .severity = severity,
				     .owner = task->process.owner,
				     .first_seen_ns = rig->now.wall_ns,
				     .last_seen_ns = rig->now.wall_ns };
	TEXT_FORMAT(finding->id, "%zu", rig->finding_count);
	return finding;
}

const struct job_record *job_rig_find(struct job_rig *rig, const char *id)
{
	ck_assert_int_eq(jobs_report(&rig->jobs, &rig->snapshot), 0);
	for (size_t i = 0; i < rig->snapshot.job_count; i++)
		if (strcmp(string_get(&rig->strings, rig->snapshot.jobs[i].job), id) == 0)
			return &rig->snapshot.jobs[i];
	return NULL;
}

void job_rig_free(struct job_rig *rig)
{
	jobs_done(&rig->jobs);
	string_table_done(&rig->strings);
	free(rig);
}
