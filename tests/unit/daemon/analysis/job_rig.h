/* A table of jobs with a clock of the test's own, and hand-made processes and findings. */
#pragma once

#include "daemon/analysis/jobs.h"
#include "daemon/workloads/job_identity.h"

#define ADA 4401
#define BOB 4402

struct job_rig {
	struct string_table strings;
	struct jobs jobs;
	struct moment now;
	struct snapshot snapshot;
	struct finding findings[8]; /* Each round hears them. */
	size_t finding_count;
	uint64_t last_inode;
};

struct rig_task {
	struct job_identity identity;
	struct process_record process;
	enum activity activity; /* What it does when it runs. */
	bool is_unread;		/* Its cgroup is not read. A test may change all of these. */
	struct job_member member;
	struct job *job;
	uint64_t cgroup_cpu_ns;
};

extern unsigned job_rig_ends;

struct job_rig *job_rig_new(void);

/* A process that is not yet in its job, whose cgroup has just been made. */
struct rig_task job_rig_task(struct job_rig *rig, unsigned id, uint32_t uid);

void job_rig_enter(struct job_rig *rig, struct rig_task *task);

/* The process keeps so many CPUs busy. Each second has a reading of its cgroup, and a round. */
void job_rig_run(struct job_rig *rig, struct rig_task *task, double cpus, unsigned seconds);

/* The process ends and its cgroup goes. */
void job_rig_end(struct job_rig *rig, struct rig_task *task);

/* An active finding, first and last seen now. */
struct finding *job_rig_finding(struct job_rig *rig, const struct rig_task *task,
				enum severity severity);

/* Lets time pass, and then gives one round with no process. */
void job_rig_pass(struct job_rig *rig, uint64_t seconds);

/* The latest record with this id, or NULL. It renews the snapshot. */
const struct job_record *job_rig_find(struct job_rig *rig, const char *id);

void job_rig_free(struct job_rig *rig);
DEFINE_CLEANUP(struct job_rig *, job_rig_free)

#define JOB_RIG(name) CLEANUP(job_rig_freep) struct job_rig *name = job_rig_new()
