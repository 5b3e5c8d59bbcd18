/* Where an x86-64 kernel keeps an interrupted task's registers. */
#pragma once

#include "kernel.h"

/* Words of struct pt_regs. */
#define REGS_IP 16
#define REGS_MODE 17 /* CS */

#define USER32_CS 0x23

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

/* Before Linux 6.16. Since then struct fpu follows the task. */
struct thread_struct {
	struct fpu fpu;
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

static __always_inline long copy_saved_state(struct task_struct *task, void *state, __u32 size)
{
	struct task_struct___fpu *older = (void *)task;
	struct fpu *fpu;

	if (bpf_core_field_exists(older->thread.fpu))
		fpu = (void *)task + FIELD_OFFSET(struct task_struct___fpu, thread.fpu);
	else
		fpu = (void *)task + bpf_core_type_size(struct task_struct);

	if (!bpf_core_field_exists(fpu->fpstate))
		return bpf_core_read(state, size, &((struct fpu___inline *)fpu)->state);

	struct fpstate *fpstate = BPF_CORE_READ(fpu, fpstate);
	return bpf_core_read(state, size, &fpstate->regs);
}
