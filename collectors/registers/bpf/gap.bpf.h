/* Takes gap samples: three of one thread, with nothing stopped in between.
 *
 * Each CPU has fast timers for this, which are off most of the time. If `grab` has just captured a
 * thread of which gap samples are wished, it has them turned on. `gap` then runs at each of their
 * ticks. After the last it wakes the CPU's thread, so that `grab` runs once more: it adds the
 * vector registers, sends the samples, and has the timers turned off. */
#pragma once

#include "mapping.bpf.h"
#include "scope.bpf.h"
#include "slot.bpf.h"

#define GAP_STACK_BYTES_MIN 256

enum gap_state { GAP_IDLE, GAP_RUNNING, GAP_COMPLETE, GAP_BROKEN };

struct gap_slot {
	struct gap_record out;
	enum gap_state state;
	bool warmed_up;
	__u32 taken;
	__u64 switches; /* The task's, as of the first sample. */
	__u64 faults;
	__u64 regs[REGS_WORDS]; /* Of the latest sample, ... */
	__u64 *user_regs;	/* ... and where the kernel keeps them. */
};

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct gap_slot));
} gap_slots SEC(".maps");

/* Thread ids, as task/aim.h places them. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, GAP_WISHES);
	__type(key, __u32);
	__type(value, __u32);
} gap_wishes SEC(".maps");

static __always_inline struct gap_slot *find_gap_slot(void)
{
	return bpf_map_lookup_elem(&gap_slots, &(__u32){ 0 });
}

/* Returns whether gap samples of this record's thread were wished, and are now under way. */
static __always_inline bool gap_begin(struct gap_slot *gap, const struct record_head *head)
{
	__u32 *wish = bpf_map_lookup_elem(&gap_wishes, &(__u32){ head->tid % GAP_WISHES });

	if (!wish || *wish != head->tid || head->compat)
		return false;
	*wish = 0;
	gap->out.record.head = *head;
	gap->out.record.head.type = RECORD_GAP;
	gap->state = GAP_RUNNING;
	gap->warmed_up = false;
	gap->taken = 0;
	return true;
}

static __always_inline __u64 count_faults(struct task_struct *task)
{
	return BPF_CORE_READ(task, min_flt) + BPF_CORE_READ(task, maj_flt);
}

/* Near the top of a stack there is less to read, and a read that goes too far fails as a whole. */
static __always_inline void copy_point(struct gap_slot *gap, struct gap_point *point)
{
	struct task_struct *task = bpf_get_current_task_btf();

	point->time_ns = bpf_ktime_get_ns();
	gap->user_regs = (void *)bpf_task_pt_regs(task);
	bpf_probe_read_kernel(gap->regs, sizeof(gap->regs), gap->user_regs);
	order_for_dwarf(gap->regs, point->general);
	point->address = gap->regs[REGS_IP];
	point->flags = gap->regs[REGS_FLAGS];
	point->stack_start = gap->regs[REGS_SP] - STACK_RED_ZONE;
	point->stack_size = 0;
#pragma unroll
	for (__u32 size = GAP_STACK_BYTES; size >= GAP_STACK_BYTES_MIN; size /= 2)
		if (bpf_probe_read_user(point->stack, size, (void *)point->stack_start) == 0) {
			point->stack_size = size;
			break;
		}
}

static __always_inline enum gap_state take_point(struct gap_slot *gap, __u64 mode)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	bool in_its_code = (__u64)task == gap->out.record.head.task && mode_is_user(mode);

	if (gap->taken == 0) {
		gap->switches = count_switches(task);
		gap->faults = count_faults(task);
		gap->out.thread_pointer = read_thread_pointer(task);
	}
	if (!in_its_code || count_switches(task) != gap->switches ||
	    count_faults(task) != gap->faults ||
	    BPF_CORE_READ(task, self_exec_id) != gap->out.record.head.exec_id)
		return GAP_BROKEN;

	/* Read last, so that it stays in a register: Linux 6.1 forgets a bound on the stack. */
	__u64 taken = *(volatile __u32 *)&gap->taken;
	if (taken >= GAP_POINTS)
		return GAP_BROKEN;
	copy_point(gap, &gap->out.points[taken]);
	gap->taken++;
	return gap->taken == GAP_POINTS ? GAP_COMPLETE : GAP_RUNNING;
}

/* The first interrupt after a quiet spell finds the caches cold, and takes up to twice as long as
 * one that follows closely. So the first tick does the work of a sample, and keeps nothing. */
static __always_inline enum gap_state warm_up(struct gap_slot *gap)
{
	if (bpf_get_current_task() != gap->out.record.head.task)
		return GAP_BROKEN;
	copy_point(gap, &gap->out.points[0]);
	gap->warmed_up = true;
	return GAP_RUNNING;
}

/* Returns 1 to wake this CPU's thread. While that thread measures the interrupt on itself, this
 * does the same work as for a sample, and keeps nothing. */
static __always_inline int gap_tick(struct gap_slot *gap, __u64 mode, bool rehearsing)
{
	if (rehearsing) {
		copy_point(gap, &gap->out.points[0]);
		return 0;
	}
	if (gap->state == GAP_RUNNING)
		gap->state = gap->warmed_up ? take_point(gap, mode) : warm_up(gap);
	return gap->state != GAP_RUNNING;
}

/* Not static, so that the verifier checks the search apart from its caller. */
__noinline int locate_gap(void)
{
	struct gap_slot *gap = find_gap_slot();

	if (gap) {
		gap->out.record.address = gap->out.points[GAP_POINTS / 2].address;
		find_mapping((void *)gap->out.record.head.task, &gap->out.record, false);
	}
	return 0;
}

/* Whether the task's saved vector registers are those of the last sample: it has been switched out
 * once since, and its general registers have not moved on. */
static __always_inline bool gap_task_rests(const struct gap_slot *gap)
{
	__u64 differences = 0;

	for (int i = 0; i < REGS_WORDS; i++) {
		__u64 word = 0;

		bpf_probe_read_kernel(&word, sizeof(word), gap->user_regs + i);
		differences |= word ^ gap->regs[i];
	}
	return differences == 0 && rests((void *)gap->out.record.head.task, gap->switches + 1);
}
