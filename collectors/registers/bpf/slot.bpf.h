/* What a CPU keeps during a tick, and from then until the grab. */
#pragma once

#include "collectors/registers/task/x86_operands.h"

#ifdef __TARGET_ARCH_x86
#include "x86.bpf.h"
#else
#include "arm64.bpf.h"
#endif

struct slot {
	struct record record;
	__u64 task_start_ns;
	__u64 switches;
	__u64 *user_regs; /* Where the kernel keeps the task's. */
	bool waiting;

	/* Too large for a BPF program's stack. */
	__u64 regs[REGS_WORDS];
	__u64 general[32];
	struct operand_walk walk;
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct slot));
} slots SEC(".maps");

static __always_inline struct slot *find_slot(void)
{
	return bpf_map_lookup_elem(&slots, &(__u32){ 0 });
}

static __always_inline __u64 count_switches(struct task_struct *task)
{
	return BPF_CORE_READ(task, nvcsw) + BPF_CORE_READ(task, nivcsw);
}

/* Whether a task that had made this many switches is off the CPU, and has made no more. */
static __always_inline bool rests(struct task_struct *task, __u64 switches)
{
	return !BPF_CORE_READ_BITFIELD_PROBED(task, on_cpu) && count_switches(task) == switches;
}
