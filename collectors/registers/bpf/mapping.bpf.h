/* Finds the mapping that holds a record's address.
 *
 * The kernel's helper for that is missing before Linux 5.17, fails while another thread changes the
 * mappings, and with PREEMPT_RT always fails in an interrupt. The tree is then searched without a
 * lock. If it changes meanwhile, the mapping may stay unknown. */
#pragma once

#include "kernel.h"
#include "record.h"

#define RED_BLACK_DEPTH_MAX 40
#define MAPLE_DEPTH_MAX 8

/* From the kernel's maple_tree.h: a pointer to a node has the node's type in its low byte. A node
 * is a parent, the last address of each child but the last, and then the children. */
#define MAPLE_NODE_MASK 0xff
#define MAPLE_TYPE(pointer) ((pointer) >> 3 & 0xf)
#define MAPLE_LEAF 1
#define MAPLE_WITH_GAPS 3
#define MAPLE_CHILDREN 16
#define MAPLE_CHILDREN_WITH_GAPS 10

const volatile __u32 page_bytes;

static long note_mapping(struct task_struct *task, struct vm_area_struct *mapping,
			 struct record **argument)
{
	struct record *record = *argument;
	struct file *file = BPF_CORE_READ(mapping, vm_file);

	record->mapping = file ? RECORD_MAPPING_FILE : RECORD_MAPPING_ANONYMOUS;
	if (!file)
		return 0;
	record->offset = record->address - BPF_CORE_READ(mapping, vm_start) +
			 BPF_CORE_READ(mapping, vm_pgoff) * page_bytes;
	record->inode = BPF_CORE_READ(file, f_inode, i_ino);
	record->device = BPF_CORE_READ(file, f_inode, i_sb, s_dev);
	bpf_probe_read_kernel_str(record->name, sizeof(record->name),
				  BPF_CORE_READ(file, f_path.dentry, d_name.name));
	return 0;
}

static __always_inline void search_red_black_tree(struct task_struct *task, struct record *record)
{
	struct mm_struct___tree *memory = (void *)BPF_CORE_READ(task, mm);
	struct rb_node *node = BPF_CORE_READ(memory, mm_rb.rb_node);

	for (int i = 0; i < RED_BLACK_DEPTH_MAX && node; i++) {
		struct vm_area_struct *mapping =
			(void *)CONTAINER_OF(node, struct vm_area_struct___tree, vm_rb);

		if (record->address < BPF_CORE_READ(mapping, vm_start)) {
			node = BPF_CORE_READ(node, rb_left);
		} else if (record->address >= BPF_CORE_READ(mapping, vm_end)) {
			node = BPF_CORE_READ(node, rb_right);
		} else {
			note_mapping(task, mapping, &record);
			return;
		}
	}
}

static __always_inline __u64 kernel_word(__u64 address)
{
	__u64 word;

	bpf_probe_read_kernel(&word, sizeof(word), (void *)address);
	return word;
}

/* Not static, so that the verifier checks it once and not for each level. */
__noinline int find_maple_child(__u64 node, __u64 children, __u64 address)
{
	int child = 0;

	for (; child < MAPLE_CHILDREN - 1 && child < children - 1; child++) {
		__u64 last = kernel_word(node + 8 * (1 + child));

		if (address <= last || (last == 0 && child > 0))
			break;
	}
	return child;
}

static __always_inline void search_maple_tree(struct task_struct *task, struct record *record)
{
	struct mm_struct *memory = BPF_CORE_READ(task, mm);
	__u64 pointer = (__u64)BPF_CORE_READ((struct mm_struct___maple *)memory, mm_mt.ma_root);

	for (int i = 0; i < MAPLE_DEPTH_MAX; i++) {
		__u64 node = pointer & ~MAPLE_NODE_MASK, type = MAPLE_TYPE(pointer);
		__u64 children =
			type == MAPLE_WITH_GAPS ? MAPLE_CHILDREN_WITH_GAPS : MAPLE_CHILDREN;

		pointer = kernel_word(
			node + 8 * (children + find_maple_child(node, children, record->address)));
		if (type == MAPLE_LEAF)
			break;
	}

	struct vm_area_struct *mapping = (void *)pointer;

	if (BPF_CORE_READ(mapping, vm_mm) == memory &&
	    record->address >= BPF_CORE_READ(mapping, vm_start) &&
	    record->address < BPF_CORE_READ(mapping, vm_end))
		note_mapping(task, mapping, &record);
}

static __always_inline void find_mapping(struct task_struct *task, struct record *record,
					 bool has_find_vma)
{
	record->mapping = RECORD_MAPPING_UNKNOWN;
	if (has_find_vma && bpf_find_vma(bpf_get_current_task_btf(), record->address, note_mapping,
					 &(struct record *){ record }, 0) == 0)
		return;
	if (bpf_core_field_exists(((struct mm_struct___maple *)0)->mm_mt))
		search_maple_tree(task, record);
	else
		search_red_black_tree(task, record);
}
