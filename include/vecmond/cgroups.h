/* Which cgroups a task is in, with v1 or v2.
 *
 * Paths are the host's, also where vecmond runs in a cgroup namespace of its own, as in a pod. The
 * host is whatever PID 1 sees. Safe in any thread, and never waits for a disk or a task. */
#pragma once

#include <vecmond/string_list.h>

#include <sys/types.h>

#define HIERARCHIES_MAX 32

struct membership {
	const char *controllers; /* Such as "cpu,cpuacct" or "name=systemd". Empty for v2. */
	char *path;
};

struct task_cgroups {
	size_t count;
	struct membership in[HIERARCHIES_MAX]; /* In the kernel's order, so v2 comes last. */
	char *text;
};

int task_cgroups_read(pid_t tid, struct task_cgroups *ret);

/* From the text of a /proc/PID/cgroup file, with the paths left as they are there. */
int task_cgroups_parse(const char *text, struct task_cgroups *ret);

void task_cgroups_clear(struct task_cgroups *cgroups); /* Accepts a zeroed one. */

uint64_t task_cgroups_hash(const struct task_cgroups *cgroups); /* Of all the paths. */

/* Whether a task is at or below one of the wanted paths, if any are listed, and none of the
 * excluded ones. A path in any of its hierarchies can match. */
bool task_cgroups_pass(const struct task_cgroups *cgroups, const struct string_list *wanted,
		       const struct string_list *excluded);

/* False in a namespace whose place on the host cannot be learnt, which takes CAP_SYS_PTRACE.
 * Paths then count from the namespace's root, and can start with "/..". */
bool cgroups_are_the_hosts(void);

/* Writes where a cgroup is in the file system. Returns -ENAMETOOLONG if that does not fit. */
int cgroup_folder(const struct membership *membership, char *folder, size_t size);
