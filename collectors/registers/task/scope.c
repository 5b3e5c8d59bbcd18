#include "collectors/registers/task/scope.h"

#include <vecmond/file.h>

#include <errno.h>
#include <string.h>

#define MEMBERSHIP_MAX (128 * 1024)

/* The settings drop a path's final slashes. Here the root loses its only one too, so that it is a
 * prefix of every path. */
static int copy_paths(const struct string_list *from, struct string_list *to)
{
	int r = 0;

	for (size_t i = 0; r == 0 && i < from->count; i++)
		r = string_list_add(to, strcmp(from->items[i], "/") == 0 ? "" : from->items[i]);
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

/* Each line is ID:CONTROLLERS:PATH, and only the path can hold a slash. */
static bool at_or_below(const char *membership, const char *folder)
{
	size_t length = strlen(folder);

	for (const char *path = strchr(membership, '/'); path;
	     path = strchr(strchrnul(path, '\n'), '/'))
		if (strncmp(path, folder, length) == 0 && strchr("/\n", path[length]))
			return true;
	return false;
}

static bool matches_any(const char *membership, const struct string_list *folders)
{
	for (size_t i = 0; i < folders->count; i++)
		if (at_or_below(membership, folders->items[i]))
			return true;
	return false;
}

bool scope_allows_cgroups(const struct scope *scope, const char *membership)
{
	return (scope->cgroups.count == 0 || matches_any(membership, &scope->cgroups)) &&
	       !matches_any(membership, &scope->exclude_cgroups);
}

int task_read_cgroups(pid_t tid, char **ret)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/cgroup", tid);
	return file_read(path, MEMBERSHIP_MAX, ret, NULL);
}

void scope_free(struct scope *scope)
{
	if (!scope)
		return;
	string_list_clear(&scope->cgroups);
	string_list_clear(&scope->exclude_cgroups);
	free(scope);
}
