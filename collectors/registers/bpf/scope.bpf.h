/* Decides in the kernel which tasks may be sampled, before anything is read from them. */
#pragma once

#include "kernel.h"
#include "record.h"

#define HIERARCHIES_MAX 16
#define ANCESTORS_MAX 32

const volatile __u32 target_pid;
const volatile bool filter_cgroups;

/* vecmond itself. */
struct self {
	struct pid_namespace *namespace;
	struct inode *program;
	__u32 level;
	int tgid;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct self));
} selves SEC(".maps");

/* Whether the cgroup filters allow a cgroup_id. The loader sizes this map and the next. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, __u64);
	__type(value, __u64);
} verdicts SEC(".maps");

struct process_key {
	__u64 tgid;
	__u64 start_ns;
};

/* The processes that the target and its descendants have forked, so that orphans stay known. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__type(key, struct process_key);
	__type(value, __u8);
} family SEC(".maps");

static __always_inline struct self *find_self(void)
{
	return bpf_map_lookup_elem(&selves, &(__u32){ 0 });
}

static __always_inline struct upid *upid_at(struct pid *pid, __u32 level)
{
	return (void *)pid + FIELD_OFFSET(struct pid, numbers) +
	       level * bpf_core_type_size(struct upid);
}

/* A task's id in vecmond's PID namespace, or 0 if it is neither in that nor in one below it. */
static __always_inline __u32 visible_id(const struct self *self, struct task_struct *task)
{
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct upid *upid = upid_at(pid, self->level);

	if (!pid || BPF_CORE_READ(pid, level) < self->level ||
	    BPF_CORE_READ(upid, ns) != self->namespace)
		return 0;
	return BPF_CORE_READ(upid, nr);
}

/* The collector, or a child of it that runs the same program. A target may be such a child. */
static __always_inline bool is_own(const struct self *self, struct task_struct *task)
{
	return BPF_CORE_READ(task, tgid) == self->tgid ||
	       (!target_pid && BPF_CORE_READ(task, real_parent, tgid) == self->tgid &&
		BPF_CORE_READ(task, mm, exe_file, f_inode) == self->program);
}

static __always_inline struct process_key process_key(struct task_struct *leader)
{
	return (struct process_key){ BPF_CORE_READ(leader, tgid),
				     BPF_CORE_READ(leader, start_boottime) };
}

static __always_inline bool descends_from_target(const struct self *self, struct task_struct *task)
{
	for (int i = 0; i < ANCESTORS_MAX; i++) {
		struct task_struct *leader = BPF_CORE_READ(task, group_leader);
		struct process_key key = process_key(leader);
		__u32 pid = visible_id(self, leader);

		if (pid == 0)
			return false;
		if (pid == target_pid || bpf_map_lookup_elem(&family, &key))
			return true;
		task = BPF_CORE_READ(leader, real_parent);
	}
	return false;
}

/* A hash of the task's cgroup in every hierarchy, of which cgroup v2 alone has one. */
static __always_inline __u64 cgroup_id(struct task_struct *task)
{
	struct list_head *head =
		(void *)BPF_CORE_READ(task, cgroups) + FIELD_OFFSET(struct css_set, cgrp_links);
	struct list_head *node = BPF_CORE_READ(head, next);
	__u64 id = 0;

	for (int i = 0; i < HIERARCHIES_MAX && node != head; i++) {
		struct cgrp_cset_link *link = CONTAINER_OF(node, struct cgrp_cset_link, cgrp_link);

		id = id * 0x100000001b3 + BPF_CORE_READ(link, cgrp, kn, id);
		node = BPF_CORE_READ(node, next);
	}
	return id;
}

/* Run once by the loader, to learn who the loader is. */
SEC("raw_tp")
int vecmond_adopt(void *context)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct pid *pid = BPF_CORE_READ(task, thread_pid);
	struct self *self = find_self();

	if (!self)
		return 0;
	self->level = BPF_CORE_READ(pid, level);

	struct upid *upid = upid_at(pid, self->level);

	self->namespace = BPF_CORE_READ(upid, ns);
	self->program = BPF_CORE_READ(task, mm, exe_file, f_inode);
	self->tgid = BPF_CORE_READ(task, tgid);
	return 0;
}

/* Run by the loader, which has judged a task's /proc/TID/cgroup. That text describes the cgroup_id
 * in question only if the task has not moved or ended since its tick. */
SEC("raw_tp")
int vecmond_judge(struct cgroup_verdict *arguments)
{
	struct task_struct *task = (void *)arguments->task;
	__u64 id = arguments->cgroup_id, allowed = arguments->allowed;

	if (BPF_CORE_READ(task, pid) == arguments->kernel_tid && cgroup_id(task) == id)
		bpf_map_update_elem(&verdicts, &id, &allowed, BPF_ANY);
	return 0;
}

/* Attached only while there is a target. */
SEC("raw_tp/sched_process_fork")
int vecmond_fork(struct bpf_raw_tracepoint_args *context)
{
	struct task_struct *parent = (void *)context->args[0], *child = (void *)context->args[1];
	struct self *self = find_self();

	if (self && BPF_CORE_READ(child, group_leader) == child &&
	    descends_from_target(self, parent)) {
		struct process_key key = process_key(child);

		bpf_map_update_elem(&family, &key, &(__u8){ 1 }, BPF_ANY);
	}
	return 0;
}
