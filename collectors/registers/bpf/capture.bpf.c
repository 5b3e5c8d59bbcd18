/* Copies a running task's vector registers without stopping it.
 *
 * When a timer interrupts a task, its registers are still in the CPU, where BPF cannot read them.
 * So `tick` notes the task and its code, and wakes a thread that is pinned to this CPU. To run that
 * thread the kernel saves the task's registers, and the thread runs `grab`, which copies them.
 *
 * The two never overlap on one CPU: grab runs with preemption off, and a tick that interrupts it
 * finds one of vecmond's own tasks and leaves the slot alone. */
#define PYTHON_READ(source, target, size, address)                                                 \
	bpf_probe_read_user(target, size, (void *)(address))

#include "kernel.h"

#include "gap.bpf.h"
#include "mapping.bpf.h"
#include "operands.bpf.h"
#include "scope.bpf.h"
#include "stack.bpf.h"

#define SMALLEST_PAGE 4096

char LICENSE[] SEC("license") = "GPL";

const volatile __u32 saved_bytes;
const volatile __u32 compacted_bytes;
const volatile __u32 ring_bytes;
const volatile bool sample_realtime;

/* The loader sizes these two. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__type(key, __u32);
	__type(value, struct meter);
} meters SEC(".maps");

static __always_inline struct meter *find_meter(void)
{
	return bpf_map_lookup_elem(&meters, &(__u32){ bpf_get_smp_processor_id() });
}

/* The collector drains on a timer, and is woken only before room runs out. */
static __always_inline __u64 wake_flags(const struct record_head *head)
{
	bool urgent = bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= ring_bytes / 2 ||
		      ticket_wakes(head->tickets[RECORD_OWN_STACK]) ||
		      ticket_wakes(head->tickets[RECORD_WAITING_STACK]);

	return urgent ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP;
}

static __always_inline void count_overrun(struct meter *meter, struct record_head *head)
{
	return_ticket(&head->tickets[RECORD_OWN_STACK]);
	return_ticket(&head->tickets[RECORD_WAITING_STACK]);
	meter->overruns++;
	meter->unobserved_ns += head->weight_ns;
}

static __always_inline void emit(struct meter *meter, struct record *record, enum record_type type)
{
	__u32 size = type == RECORD_KERNEL ? sizeof(record->head) : sizeof(*record);

	record->head.type = type;
	if (bpf_ringbuf_output(&ring, record, size, wake_flags(&record->head)) < 0)
		count_overrun(meter, &record->head);
}

/* A tick stands for one period. The time that a change of period skipped is spread over the ticks
 * that follow, so that the sum stays right and no one task is charged for all of it. */
static __always_inline __u64 weigh_tick(struct meter *meter, __u64 now_ns)
{
	__u64 period_ns = meter->period_ns, since_ns = now_ns - meter->last_tick_ns;
	__u64 extra_ns = meter->cut_short_ns - meter->made_up_ns;

	meter->last_tick_ns = now_ns;
	if (since_ns < period_ns / 2) /* The timer still has its old, shorter period. */
		return since_ns;
	if (extra_ns > period_ns)
		extra_ns = period_ns;
	meter->made_up_ns += extra_ns;
	return period_ns + extra_ns;
}

/* A cgroup that has no verdict yet is left out until it has one. */
static __always_inline bool cgroups_allowed(struct record_head *head)
{
	__u64 *verdict = bpf_map_lookup_elem(&verdicts, &head->cgroup_id);

	if (verdict)
		return *verdict;
	head->type = RECORD_NEW_CGROUP;
	bpf_ringbuf_output(&ring, head, sizeof(*head), BPF_RB_FORCE_WAKEUP);
	return false;
}

static __always_inline bool admit(const struct self *self, struct task_struct *task,
				  struct record_head *head)
{
	head->tid = visible_id(self, task);
	if (head->tid == 0 || (!sample_realtime && BPF_CORE_READ(task, prio) < MAX_RT_PRIO) ||
	    (target_pid && !descends_from_target(self, task)))
		return false;

	head->task = (__u64)task;
	head->kernel_tid = BPF_CORE_READ(task, pid);
	head->cgroup_id = cgroup_id(task);
	return !filter_cgroups || cgroups_allowed(head);
}

static __always_inline void identify(const struct self *self, struct task_struct *task,
				     struct record_head *head)
{
	struct task_struct *leader = BPF_CORE_READ(task, group_leader);

	head->cpu = bpf_get_smp_processor_id();
	head->pid = visible_id(self, leader);
	head->uid = (__u32)bpf_get_current_uid_gid();
	head->start_ns = BPF_CORE_READ(leader, start_boottime);
	head->cpu_ns = BPF_CORE_READ(task, se.sum_exec_runtime);
	head->exec_id = BPF_CORE_READ(task, self_exec_id);
	BPF_CORE_READ_INTO(&head->command, leader, comm);
	BPF_CORE_READ_INTO(&head->thread, task, comm);
}

/* A read fails as a whole if it reaches into a page that is unmapped or not paged in. */
static __always_inline bool read_code(struct record *record)
{
	__u64 page = record->address & -SMALLEST_PAGE;

	record->code_start = record->address - RECORD_CODE_BEFORE;
	if (bpf_probe_read_user(record->code, RECORD_CODE_BYTES, (void *)record->code_start) == 0)
		return true;
	if (record->code_start < page)
		record->code_start = page;
	else if (record->code_start > page + SMALLEST_PAGE - RECORD_CODE_BYTES)
		record->code_start = page + SMALLEST_PAGE - RECORD_CODE_BYTES;
	return bpf_probe_read_user(record->code, RECORD_CODE_BYTES, (void *)record->code_start) ==
	       0;
}

/* This and the next are not static, so that the verifier checks each once. */
__noinline int is_near_arithmetic(__u64 address)
{
	__u8 code[NEAR_BEFORE + NEAR_AFTER];

	return bpf_probe_read_user(code, sizeof(code), (void *)address - NEAR_BEFORE) < 0 ||
	       near_arithmetic(code + NEAR_BEFORE);
}

/* Returns the index of the widest aim that covers the slot's task, or -1. */
__noinline int find_aim(void)
{
	struct meter *meter = find_meter();
	struct slot *slot = find_slot();
	int found = -1;

	if (!meter || !slot || !meter->aims[0])
		return -1;

	const struct record_head *head = &slot->record.head;
	__u64 thread = aim_at_thread(head->tid), process = aim_at_process(head->pid);
	__u64 program = aim_at_program(head->uid, head->cgroup_id, head->command);

	for (int i = 0; i < AIMS_MAX && meter->aims[i]; i++) {
		__u64 aim = meter->aims[i], whom = aim & ~AIM_ARITHMETIC;

		if (whom != thread && whom != process && whom != program)
			continue;
		if (aim == whom)
			return i;
		found = i;
	}
	return found;
}

/* Whether to capture a tick that is not aimed at. If so, it stands for those that were passed. */
static __always_inline bool is_due(struct meter *meter, struct record_head *head)
{
	meter->passed_ns += head->weight_ns;
	if (meter->passed_ns < meter->others_ns)
		return false;
	head->weight_ns = meter->passed_ns;
	meter->passed_ns = 0;
	return true;
}

static __always_inline bool is_wanted(struct meter *meter, struct record_head *head, __u64 *regs)
{
	__u64 aim = (__u32)find_aim();

	head->skipped = 0;
	if (aim >= AIMS_MAX)
		return is_due(meter, head);
	if (!(meter->aims[aim] & AIM_ARITHMETIC))
		return true;
	if (!(mode_is_user(regs[REGS_MODE]) && is_near_arithmetic(regs[REGS_IP])) &&
	    !is_due(meter, head)) {
		meter->skipped[aim]++;
		return false;
	}
	head->skipped = meter->skipped[aim];
	meter->skipped[aim] = 0;
	return true;
}

static __always_inline void await_grab(struct slot *slot, struct task_struct *task)
{
	slot->task_start_ns = BPF_CORE_READ(task, start_boottime);
	slot->switches = count_switches(task);
	slot->waiting = true;
}

/* Returns 1 to wake this CPU's thread. */
static __always_inline int tick(__u64 *regs, bool has_find_vma)
{
	struct task_struct *task = (void *)bpf_get_current_task();
	struct meter *meter = find_meter();
	struct slot *slot = find_slot();
	struct self *self = find_self();

	if (!meter || !slot || !self)
		return 0;

	struct record *record = &slot->record;
	__u64 now_ns = bpf_ktime_get_ns(), weight_ns = weigh_tick(meter, now_ns);

	if (bpf_get_current_pid_tgid() == 0) /* Idle. */
		return 0;
	if (is_own(self, task)) {
		meter->unobserved_ns += weight_ns;
		return 0;
	}
	if (slot->waiting) {
		slot->waiting = false;
		emit(meter, record, RECORD_RAN_ON);
	}
	if (!admit(self, task, &record->head)) {
		meter->unobserved_ns += weight_ns;
		return 0;
	}

	record->head.time_ns = now_ns;
	record->head.weight_ns = weight_ns;
	identify(self, task, &record->head);
	if (!is_wanted(meter, &record->head, regs))
		return 0;

	slot->user_regs = (void *)bpf_task_pt_regs(bpf_get_current_task_btf());
	copy_wished_stacks(task, &record->head);
	if (!mode_is_user(regs[REGS_MODE])) {
		bpf_probe_read_kernel(&record->head.system_call, sizeof(record->head.system_call),
				      slot->user_regs + REGS_SYSTEM_CALL);
		emit(meter, record, RECORD_KERNEL);
		return 0;
	}

	record->head.compat = mode_is_compat(regs[REGS_MODE]);
	record->address = regs[REGS_IP];
	find_mapping(task, record, has_find_vma);
	copy_operands(slot);
	if (!read_code(record)) {
		emit(meter, record, RECORD_NO_CODE);
		return 0;
	}

	await_grab(slot, task);
	/* A thread that a real-time task keeps waiting is not at fault. */
	if (BPF_CORE_READ(task, prio) >= MAX_RT_PRIO)
		meter->unanswered_ns += weight_ns;
	return 1;
}

SEC("perf_event")
int vecmond_tick(__u64 *regs)
{
	return tick(regs, true);
}

/* For kernels before 5.17, which lack bpf_find_vma(). */
SEC("perf_event")
int vecmond_tick_old(__u64 *regs)
{
	return tick(regs, false);
}

/* Whether the task's saved registers are those of the tick: it is the same task, it has been
 * switched out exactly once and not in again, and it will resume at the same instruction. */
static __always_inline enum record_type check_task(const struct slot *slot)
{
	const struct record_head *head = &slot->record.head;
	struct task_struct *task = (void *)head->task;
	__u64 address = 0;

	if (BPF_CORE_READ(task, pid) != head->kernel_tid ||
	    BPF_CORE_READ(task, start_boottime) != slot->task_start_ns ||
	    BPF_CORE_READ(task, self_exec_id) != head->exec_id || !BPF_CORE_READ(task, mm))
		return RECORD_EXITED;

	bpf_probe_read_kernel(&address, sizeof(address), slot->user_regs + REGS_IP);
	if (!rests(task, slot->switches + 1) || address != slot->record.address)
		return RECORD_RAN_ON;
	return RECORD_REGISTERS;
}

/* Returns the type of the record that it has sent. */
static __always_inline enum record_type grab_registers(struct meter *meter, struct slot *slot)
{
	slot->waiting = false;

	enum record_type type = check_task(slot);
	if (type != RECORD_REGISTERS) {
		emit(meter, &slot->record, type);
		return type;
	}

	struct record *record = bpf_ringbuf_reserve(&ring, sizeof(*record) + saved_bytes, 0);
	if (!record) {
		count_overrun(meter, &slot->record.head);
		return RECORD_UNREADABLE;
	}

	/* Another CPU may pick the task up during the copy, so it is checked again. */
	long error = copy_saved_state((void *)slot->record.head.task, record + 1, saved_bytes,
				      compacted_bytes);

	*record = slot->record;
	type = record->head.type = error ? RECORD_UNREADABLE : check_task(slot);
	bpf_ringbuf_submit(record, wake_flags(&slot->record.head));
	return type;
}

/* Gap samples never take the room of captures. They wake the collector, since the memory that
 * replay needs is changing. */
static __always_inline void send_gap(struct gap_slot *gap)
{
	if (bpf_ringbuf_query(&ring, BPF_RB_AVAIL_DATA) >= ring_bytes / 2)
		return;
	locate_gap();

	struct gap_record *record = bpf_ringbuf_reserve(&ring, sizeof(*record) + saved_bytes, 0);
	if (!record)
		return;

	long error = copy_saved_state((void *)gap->out.record.head.task, record + 1, saved_bytes,
				      compacted_bytes);

	gap->out.has_registers = !error && gap_task_rests(gap);
	bpf_probe_read_kernel(record, sizeof(*record), &gap->out);
	bpf_ringbuf_submit(record, BPF_RB_FORCE_WAKEUP);
}

/* Returns an enum gap_order. */
SEC("raw_tp")
int vecmond_grab(void *context)
{
	struct meter *meter = find_meter();
	struct slot *slot = find_slot();
	struct gap_slot *gap = find_gap_slot();

	if (!meter || !slot || !gap)
		return GAP_TIMER_OFF;

	/* A capture does no harm to gap samples that have yet to begin. */
	bool gap_is_ahead = gap->state == GAP_RUNNING && !gap->warmed_up;

	if (gap->state == GAP_COMPLETE)
		send_gap(gap);
	if (!gap_is_ahead)
		gap->state = GAP_IDLE;
	meter->unanswered_ns = 0;

	bool captured = slot->waiting && grab_registers(meter, slot) == RECORD_REGISTERS;

	if (gap_is_ahead)
		return GAP_TIMER_AS_IS;
	return captured && gap_begin(gap, &slot->record.head) ? GAP_TIMER_ON : GAP_TIMER_OFF;
}

SEC("perf_event")
int vecmond_gap(__u64 *regs)
{
	struct meter *meter = find_meter();
	struct gap_slot *gap = find_gap_slot();

	return meter && gap ? gap_tick(gap, regs[REGS_MODE], meter->rehearsing) : 0;
}

/* Run by the loader. Returns 1 more than the CPU that a task ran on last, or 0 if it has ended. */
SEC("raw_tp")
int vecmond_locate(struct task_query *query)
{
	struct task_struct *task = (void *)query->task;
	struct self *self = find_self();

	return self && visible_id(self, task) == query->tid ? BPF_CORE_READ(task, wake_cpu) + 1 : 0;
}
