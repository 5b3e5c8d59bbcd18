/* A job's account: the time that it was given, and how much of it was used.
 *
 * Its cgroup is read now and then, which gives the CPU time exactly. Samples stand in where there
 * is no reading: after the last one, and where the kernel does not count for the job. No total ever
 * falls, since they are exported as counters. Times are on CLOCK_MONOTONIC. */
#pragma once

#include "daemon/analysis/job_run.h"

/* Notes a sample that was taken at time_ns, and stands for cpu_ns. Samples arrive late, so a
 * reading of the cgroup may have counted its time already. It then adds nothing. */
void job_account_take_sample(struct job *job, uint64_t time_ns, uint64_t cpu_ns);

/* Sets the CPUs that the job has from now on. The first ones count from its start. */
void job_account_take_cores(struct job *job, struct job_cores cores);

/* Counts up to now, by a cgroup that has used cpu_ns in all. NULL if the cgroup does not tell. */
void job_account_take_reading(struct job *job, const uint64_t *cpu_ns, uint64_t now_ns);

/* The cgroup was there at the last reading, and is gone now. */
void job_account_lose_cgroup(struct job *job, uint64_t now_ns);

/* Counts up to the time when the job was last seen, by its samples. */
void job_account_count_samples(struct job *job);

/* The job goes on in a new cgroup, whose CPU time starts from zero. */
void job_account_change_cgroup(struct job *job);

/* Divides the CPU time among the activities, as the samples of the job's processes say. Once the
 * job is old enough to have series no part may fall, so a part that turns out too large waits for
 * the others. */
void job_account_split(struct job *job);
