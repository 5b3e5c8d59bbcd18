/* Where an x86-64 kernel keeps an interrupted task's registers. */
#pragma once

#include "collectors/registers/task/near_arithmetic.h"
#include "kernel.h"
#include "record.h"

/* Words of struct pt_regs. */
#define REGS_SYSTEM_CALL 15 /* orig_ax */
#define REGS_IP 16
#define REGS_MODE 17 /* CS */
#define REGS_FLAGS 18
#define REGS_SP 19
#define REGS_WORDS 21

#define HAS_MEMORY_OPERANDS true
#define USER32_CS 0x23
#define XCOMP_BV_AT 520

#define near_arithmetic x86_near_arithmetic

union fpregs_state {
	__u8 __padding[1];
} KERNEL_TYPE;

struct fpstate {
	union fpregs_state regs;
} KERNEL_TYPE;

struct fpu {
	struct fpstate *fpstate;
} KERNEL_TYPE;

/* Before Linux 5.16. */
struct fpu___inline {
	union fpregs_state state;
} KERNEL_TYPE;

struct thread_struct {
	unsigned long fsbase;
	struct fpu fpu; /* Before Linux 6.16. Since then it follows the task. */
} KERNEL_TYPE;

struct task_struct___fpu {
	struct thread_struct thread;
} KERNEL_TYPE;

static __always_inline bool mode_is_user(__u64 mode)
{
	return mode & 3;
}

static __always_inline bool mode_is_compat(__u64 mode)
{
	return (mode & 0xffff) == USER32_CS;
}

static __always_inline void order_for_dwarf(const __u64 *regs, __u64 *general)
{
	const __u8 order[] = { 10, 12, 11, 5, 13, 14, 4, REGS_SP, 9, 8, 7, 6, 3, 2, 1, 0 };

	for (int i = 0; i < sizeof(order); i++)
		general[i] = regs[order[i]];
}

static __always_inline __u64 read_thread_pointer(struct task_struct *task)
{
	return BPF_CORE_READ((struct task_struct___fpu *)task, thread.fsbase);
}

/* A compacted area can be shorter than size, and what follows it belongs to someone else. */
static __always_inline long copy_area(const void *area, void *state, __u32 size,
				      __u32 compacted_bytes)
{
	__s64 format = 0;

	if (compacted_bytes < size)
		bpf_probe_read_kernel(&format, sizeof(format), area + XCOMP_BV_AT);
	if (format < 0)
		return bpf_probe_read_kernel(state, compacted_bytes, area);
	return bpf_probe_read_kernel(state, size, area);
}

static __always_inline long copy_saved_state(struct task_struct *task, void *state, __u32 size,
					     __u32 compacted_bytes)
{
	struct task_struct___fpu *older = (void *)task;
	struct fpu *fpu;

	if (bpf_core_field_exists(older->thread.fpu))
		fpu = (void *)task + FIELD_OFFSET(struct task_struct___fpu, thread.fpu);
	else
		fpu = (void *)task + bpf_core_type_size(struct task_struct);

	if (!bpf_core_field_exists(fpu->fpstate))
		return copy_area((void *)fpu + FIELD_OFFSET(struct fpu___inline, state), state,
				 size, compacted_bytes);

	return copy_area((void *)BPF_CORE_READ(fpu, fpstate) + FIELD_OFFSET(struct fpstate, regs),
			 state, size, compacted_bytes);
}
