/* Which tasks of vecmond's PID namespace may be sampled. */
#pragma once

#include <vecmond/cgroups.h>
#include <vecmond/settings.h>

#include <sys/types.h>

struct scope {
	pid_t target; /* If not 0, only this process and its descendants. */
	bool realtime_tasks;
	struct string_list cgroups;
	struct string_list exclude_cgroups;
};

int scope_new(pid_t target, const struct sampler_settings *settings, struct scope **ret);

int scope_copy(const struct scope *scope, struct scope **ret);

bool scope_equal(const struct scope *a, const struct scope *b);

bool scope_filters_cgroups(const struct scope *scope);

/* A path in any of the task's hierarchies can match. */
bool scope_allows_cgroups(const struct scope *scope, const struct task_cgroups *cgroups);

void scope_free(struct scope *scope); /* Accepts NULL. */
DEFINE_CLEANUP(struct scope *, scope_free)
