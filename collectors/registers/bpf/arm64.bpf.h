/* Where an arm64 kernel keeps an interrupted task's registers. */
#pragma once

#include "collectors/registers/task/arm64_record.h"
#include "collectors/registers/task/near_arithmetic.h"
#include "kernel.h"
#include "record.h"

/* Words of struct user_pt_regs. */
#define REGS_SP 31
#define REGS_IP 32
#define REGS_MODE 33 /* PSTATE */
#define REGS_FLAGS REGS_MODE
#define REGS_WORDS 34
#define REGS_SYSTEM_CALL 35 /* syscallno, in the kernel's longer struct pt_regs. */

#define near_arithmetic arm64_near_arithmetic

#define HAS_MEMORY_OPERANDS false
#define PSR_MODE_MASK 0xf
#define PSR_MODE32_BIT 0x10
#define TIF_SVE 23
#define SVCR_STREAMING 1
#define FP_STATE_SVE 2

struct user_fpsimd_state {
	unsigned __int128 vregs[32];
	__u32 fpsr;
	__u32 fpcr;
} KERNEL_TYPE;

enum fp_type { FP_TYPE_UNUSED };

struct thread_struct {
	struct {
		unsigned long tp_value;
		struct user_fpsimd_state fpsimd_state;
	} uw;
	void *sve_state;
	unsigned int sve_vl;  /* Before Linux 5.16. */
	unsigned int vl[2];   /* Since: for SVE, and for SME's streaming mode. */
	__u64 svcr;	      /* Since Linux 5.19. */
	enum fp_type fp_type; /* Since Linux 6.2. */
} KERNEL_TYPE;

struct thread_info {
	unsigned long flags;
} KERNEL_TYPE;

struct task_struct___arm64 {
	struct thread_info thread_info;
	struct thread_struct thread;
} KERNEL_TYPE;

static __always_inline bool mode_is_user(__u64 mode)
{
	return (mode & PSR_MODE_MASK) == 0;
}

static __always_inline bool mode_is_compat(__u64 mode)
{
	return mode & PSR_MODE32_BIT;
}

static __always_inline void order_for_dwarf(const __u64 *regs, __u64 *general)
{
	for (int i = 0; i <= REGS_SP; i++)
		general[i] = regs[i];
}

/* As of the thread's last switch. */
static __always_inline __u64 read_thread_pointer(struct task_struct *task)
{
	return BPF_CORE_READ((struct task_struct___arm64 *)task, thread.uw.tp_value);
}

static __always_inline void find_sve_mode(struct task_struct___arm64 *task,
					  struct record_arm64_state *state)
{
	bool streaming = bpf_core_field_exists(task->thread.svcr) &&
			 (BPF_CORE_READ(task, thread.svcr) & SVCR_STREAMING);

	if (!bpf_core_field_exists(task->thread.vl))
		state->sve_bytes = BPF_CORE_READ(task, thread.sve_vl);
	else if (streaming)
		state->sve_bytes = BPF_CORE_READ(task, thread.vl[1]);
	else
		state->sve_bytes = BPF_CORE_READ(task, thread.vl[0]);

	if (bpf_core_field_exists(task->thread.fp_type))
		state->sve_live = BPF_CORE_READ(task, thread.fp_type) == FP_STATE_SVE;
	else
		state->sve_live =
			streaming || (BPF_CORE_READ(task, thread_info.flags) & (1UL << TIF_SVE));
}

/* The Z registers lie back to back, and then the predicates, at an eighth of their size. */
static __always_inline long copy_sve(const void *saved, struct record_arm64_state *state)
{
	__u64 length = state->sve_bytes, kept = length;
	long error = 0;

	if (kept > sizeof(state->vectors[0]))
		kept = sizeof(state->vectors[0]);
	for (int i = 0; i < 32; i++)
		error |= bpf_probe_read_kernel(state->vectors[i], kept, saved + i * length);
	for (int i = 0; i < 16; i++)
		error |= bpf_probe_read_kernel(state->predicates[i], kept / 8,
					       saved + 32 * length + i * (length / 8));
	return error;
}

static __always_inline long copy_saved_state(struct task_struct *any_task, void *target, __u32 size,
					     __u32 compacted_bytes)
{
	struct task_struct___arm64 *task = (void *)any_task;
	struct record_arm64_state *state = target;

	find_sve_mode(task, state);
	state->fpsr = BPF_CORE_READ(task, thread.uw.fpsimd_state.fpsr);
	state->fpcr = BPF_CORE_READ(task, thread.uw.fpsimd_state.fpcr);
	if (state->sve_live)
		return copy_sve(BPF_CORE_READ(task, thread.sve_state), state);
	return bpf_core_read(state->vectors, 32 * 16, &task->thread.uw.fpsimd_state.vregs);
}
