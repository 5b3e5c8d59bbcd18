/* Names the workload that a process belongs to, from its cgroup (v1 or v2). */
#pragma once

#include <vecmond/finding.h>

struct task_identity;
struct workload_names;
struct workload_settings;

/* Copies what it needs of the settings. */
int workload_names_new(const struct workload_settings *settings, struct workload_names **ret);

/* Sets owner's workload and workload_id. A task that has already ended gets the name last seen for
 * its cgroup_id, or "unknown". */
void workload_names_lookup(struct workload_names *names, const struct task_identity *task,
			   struct owner *owner);

void workload_names_free(struct workload_names *names); /* Accepts NULL. */
DEFINE_CLEANUP(struct workload_names *, workload_names_free)
