/* Names the workload that a process belongs to, from its cgroup (v1 or v2). */
#pragma once

#include "daemon/workloads/job_identity.h"

#include <vecmond/finding.h>

struct task_cgroups;
struct task_identity;
struct workload_names;
struct workload_settings;

/* Every string has been through text_copy(). */
struct workload {
	char name[96];
	char cgroup[256];
	struct job_identity job;
	bool provisional; /* A file is slow to answer. Ask again later for the name and the job. */
};

/* Copies what it needs of the settings. Returns -EINVAL for a bad rewrite rule. */
int workload_names_new(const struct workload_settings *settings, struct workload_names **ret);

/* A task that has already ended gets what was last seen for its cgroup_id, or "unknown". */
void workload_names_find(struct workload_names *names, const struct task_identity *task,
			 struct workload *ret);

/* The same from its cgroups. Uses no cache. */
void workload_names_parse(const struct workload_names *names, const struct task_cgroups *cgroups,
			  struct workload *owner);

void workload_names_free(struct workload_names *names); /* Accepts NULL. */
DEFINE_CLEANUP(struct workload_names *, workload_names_free)
