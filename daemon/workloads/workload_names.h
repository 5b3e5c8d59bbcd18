/* Names the workload and the job that a process belongs to, from its cgroups (v1 or v2).
 *
 * A pod's name and the number of some Slurm jobs are in files that can be slow. A thread reads
 * those. Until it has, the workload is provisional, and the caller is to ask again. */
#pragma once

#include "daemon/workloads/cgroup_name.h"

struct task_cgroups;
struct task_identity;
struct workload_names;
struct workload_settings;

/* Every string has been through text_copy(). */
struct workload {
	char name[WORKLOAD_NAME_SIZE];
	char cgroup[256];
	struct job_identity job;
	bool provisional; /* The name is only the cgroup's own, and there is no job yet. */
};

/* Copies what it needs of the settings. Returns -EINVAL for a bad rewrite rule. */
int workload_names_new(const struct workload_settings *settings, struct workload_names **ret);

/* A task that has already ended gets the one workload that was seen with its cgroup_id, or else
 * "unknown". */
void workload_names_find(struct workload_names *names, const struct task_identity *task,
			 struct workload *ret);

/* For a command that is about to report: waits at most that long for the provisional ones. */
void workload_names_wait(struct workload_names *names, uint64_t patience_ns);

/* Names a workload from a task's cgroups. Uses no cache, and can wait for good. */
void workload_names_parse(const struct workload_names *names, const struct task_cgroups *cgroups,
			  struct workload *ret);

void workload_names_free(struct workload_names *names); /* Accepts NULL. */
DEFINE_CLEANUP(struct workload_names *, workload_names_free)
