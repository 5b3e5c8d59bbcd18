/* Learns from /proc what the BPF programs read straight from the kernel: who a task is, whether it
 * is in scope, and what its code is. Reading a task's memory or mappings can block for good, so
 * only a worker's thread does that. */
#pragma once

#include "collectors/registers/task/scope.h"

#include <vecmond/capture.h>
#include <vecmond/proc.h>

/* Recent executable mappings, as /proc/PID/maps is slow to read. Starts zeroed. */
struct mapping_cache {
	struct cached_mapping {
		uint32_t pid;
		uint64_t exec_id;
		uint64_t expires_ns;
		uint64_t size;
		struct code_location start;
	} entries[32];
	unsigned next;
};

/* Fails unless /proc shows vecmond's own PID namespace. */
int tasks_check_proc(struct problem *problem);

/* Whether the scope's target, if it has one, is the process or an ancestor of it. An orphan counts
 * if vecmond has adopted it. */
bool process_in_family(const struct scope *scope, pid_t pid);

/* Returns -EPERM for a task that is vecmond's own, or that the scope leaves out for its priority or
 * its cgroups. */
int task_identify(const struct scope *scope, pid_t pid, pid_t tid, const struct task_status *status,
		  struct task_identity *ret);

/* Both need capture's task and location.address. A mapping that is not found stays unknown. */
int task_read_code(struct capture *capture);
void task_locate(struct mapping_cache *cache, struct capture *capture);
