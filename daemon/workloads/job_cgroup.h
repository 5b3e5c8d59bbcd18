/* What a job's cgroup tells, with v1 or v2: which run of the job it is, how many CPUs it was given
 * and how much CPU time it has used. These files are the kernel's, so no call waits. */
#pragma once

#include <vecmond/base.h>

struct host;

/* One cgroup, as opposed to a later one of the same name. All zeros if it could not be seen. */
struct job_cgroup {
	uint64_t inode;
	uint64_t device;    /* Tells the hierarchies of v1 apart. It is not stored. */
	uint64_t made_ns;   /* CLOCK_REALTIME. It can be later than the truth, but not earlier. */
	uint32_t next_step; /* One more than the highest number of a Slurm step in it, or 0. */
	bool spans_job; /* It has a step that lasts as long as the job, such as the batch step. */
};

/* Returns -ENOENT if there is no such cgroup. */
int job_cgroup_identify(const char *folder, struct job_cgroup *ret);

/* Whether a later cgroup with the same job id belongs to the same run. On a node where a Slurm job
 * has no lasting step, its cgroup goes with each step and is made again for the next. */
bool job_cgroup_continues(const struct job_cgroup *earlier, const struct job_cgroup *later);

/* Returns -ENOENT if the cgroup is gone. One that was made again has another inode. */
int job_cgroup_read_inode(const char *folder, uint64_t *ret);

/* The CPU time of all that has run in it. Returns -ENODATA with v1, if the scheduler does not use
 * the cpuacct controller. */
int job_cgroup_read_cpu(const char *folder, uint64_t *ret_ns);

/* Both are 0 if the job has neither a cpuset nor a quota of its own. */
struct job_cores {
	double logical;
	double physical; /* Counts the threads of one core as one. */
};

struct job_cores job_cgroup_read_cores(const char *folder, const struct host *host);

#define JOB_CPUSET_SIZE 4096

/* The job's CPUs, as the kernel lists them. Returns false if it has no cpuset of its own. */
bool job_cgroup_read_cpuset(const char *folder, char ret[static JOB_CPUSET_SIZE]);
