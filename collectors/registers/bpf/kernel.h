/* The few kernel types that the programs read. libbpf finds each field by name in the running
 * kernel, so order and omissions do not matter. A ___suffix marks a form that only some have. */
#pragma once

#include <linux/bpf.h>
#include <stdbool.h>
#include <stddef.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>

#define KERNEL_TYPE __attribute__((preserve_access_index))

#define MAX_RT_PRIO 100 /* A lower prio is real-time, by policy or by inheritance. */

struct list_head {
	struct list_head *next;
} KERNEL_TYPE;

struct upid {
	int nr;
	struct pid_namespace *ns;
} KERNEL_TYPE;

struct pid {
	unsigned int level;
	struct upid numbers[1];
} KERNEL_TYPE;

struct kernfs_node {
	__u64 id;
} KERNEL_TYPE;

struct cgroup {
	struct kernfs_node *kn;
} KERNEL_TYPE;

struct cgrp_cset_link {
	struct cgroup *cgrp;
	struct list_head cgrp_link;
} KERNEL_TYPE;

struct css_set {
	struct list_head cgrp_links;
} KERNEL_TYPE;

struct super_block {
	__u32 s_dev;
} KERNEL_TYPE;

struct inode {
	unsigned long i_ino;
	struct super_block *i_sb;
} KERNEL_TYPE;

struct qstr {
	const unsigned char *name;
} KERNEL_TYPE;

struct dentry {
	struct qstr d_name;
} KERNEL_TYPE;

struct path {
	struct dentry *dentry;
} KERNEL_TYPE;

struct file {
	struct path f_path;
	struct inode *f_inode;
} KERNEL_TYPE;

struct vm_area_struct {
	unsigned long vm_start;
	unsigned long vm_end;
	unsigned long vm_pgoff;
	struct file *vm_file;
	struct mm_struct *vm_mm;
} KERNEL_TYPE;

struct mm_struct {
	struct file *exe_file;
	unsigned long start_stack;
} KERNEL_TYPE;

struct maple_tree {
	void *ma_root;
} KERNEL_TYPE;

struct mm_struct___maple {
	struct maple_tree mm_mt;
} KERNEL_TYPE;

/* Before Linux 6.1, mappings were a red-black tree. */
struct rb_node {
	struct rb_node *rb_right;
	struct rb_node *rb_left;
} KERNEL_TYPE;

struct rb_root {
	struct rb_node *rb_node;
} KERNEL_TYPE;

struct mm_struct___tree {
	struct rb_root mm_rb;
} KERNEL_TYPE;

struct vm_area_struct___tree {
	struct rb_node vm_rb;
} KERNEL_TYPE;

struct sched_entity {
	__u64 sum_exec_runtime;
} KERNEL_TYPE;

struct task_struct {
	void *stack;
	int on_cpu;
	int wake_cpu;
	int prio;
	struct sched_entity se;
	int pid;
	int tgid;
	struct mm_struct *mm;
	struct task_struct *real_parent;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	unsigned long nvcsw;
	unsigned long nivcsw;
	unsigned long min_flt;
	unsigned long maj_flt;
	__u64 start_boottime;
	__u64 self_exec_id;
	char comm[16];
	struct css_set *cgroups;
} KERNEL_TYPE;

#define FIELD_OFFSET(type, field) __builtin_preserve_field_info(((type *)0)->field, 0)
#define CONTAINER_OF(pointer, type, field) ((type *)((char *)(pointer) - FIELD_OFFSET(type, field)))
