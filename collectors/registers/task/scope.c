#include "collectors/registers/task/scope.h"

#include <errno.h>

static int copy_paths(const struct string_list *from, struct string_list *to)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < from->count; i++)
		r = string_list_add(to, from->items[i]);
	return r;
}

int scope_copy(const struct scope *scope, struct scope **ret)
{
	CLEANUP(scope_freep) struct scope *copy = calloc(1, sizeof(*copy));
	if (!copy || copy_paths(&scope->cgroups, &copy->cgroups) < 0 ||
	    copy_paths(&scope->exclude_cgroups, &copy->exclude_cgroups) < 0)
		return -ENOMEM;

	copy->target = scope->target;
	copy->realtime_tasks = scope->realtime_tasks;
	*ret = MOVE(copy);
	return 0;
}

int scope_new(pid_t target, const struct sampler_settings *settings, struct scope **ret)
{
	struct scope borrowed = { target, settings->realtime_tasks, settings->cgroups,
				  settings->exclude_cgroups };

	return scope_copy(&borrowed, ret);
}

bool scope_equal(const struct scope *a, const struct scope *b)
{
	return a->target == b->target && a->realtime_tasks == b->realtime_tasks &&
	       string_list_equal(&a->cgroups, &b->cgroups) &&
	       string_list_equal(&a->exclude_cgroups, &b->exclude_cgroups);
}

bool scope_filters_cgroups(const struct scope *scope)
{
	return scope->cgroups.count > 0 || scope->exclude_cgroups.count > 0;
}

bool scope_allows_cgroups(const struct scope *scope, const struct task_cgroups *cgroups)
{
	return task_cgroups_pass(cgroups, &scope->cgroups, &scope->exclude_cgroups);
}

void scope_free(struct scope *scope)
{
	if (!scope)
		return;
	string_list_clear(&scope->cgroups);
	string_list_clear(&scope->exclude_cgroups);
	free(scope);
}
