#include "collectors/registers/bpf/bpf_backend.h"

#include "collectors/registers/bpf/thread_clocks.h"
#include "collectors/registers/bpf/ticker.h"
#include "collectors/registers/task/code_window.h"
#include "collectors/registers/task/interrupt_cost.h"
#include "collectors/registers/task/native.h"

#include <vecmond/gap_samples.h>

#include <bpf/bpf.h>
#include <errno.h>
#include <sys/sysmacros.h>

#define KERNEL_MINOR_BITS 20

/* Gap samples take an interrupt each, a share of the measuring, and one more switch of tasks. */
#define GAP_INTERRUPTS 5
#define GAP_SWITCH_NS (100 * NS_PER_US)

_Static_assert(GAP_POINTS == REPLAY_SAMPLES && GAP_STACK_BYTES == REPLAY_STACK_BYTES,
	       "the programs take what replay needs");

struct bpf_state {
	const struct backend_setup *setup;
	struct native native;
	struct programs *programs;
	capture_sink *sink;
	void *context;
	struct thread_clocks clocks;
	struct ticker *tickers[]; /* By CPU, as many as there are meters. */
};

static const enum miss misses[] = {
	[RECORD_REGISTERS] = MISS_COUNT, [RECORD_KERNEL] = MISS_COUNT,
	[RECORD_RAN_ON] = MISS_RAN_ON,	 [RECORD_EXITED] = MISS_EXITED,
	[RECORD_NO_CODE] = MISS_NO_CODE, [RECORD_UNREADABLE] = MISS_ERROR,
};

static int open_backend(const struct backend_setup *setup, struct problem *problem, void **ret)
{
	CLEANUP(programs_freep) struct programs *programs = NULL;
	struct native native;

	native_detect(&native);

	int r = ticker_probe(setup->host, problem);
	if (r < 0)
		return r;
	r = programs_load(setup, &native, problem, &programs);
	if (r < 0)
		return r;

	struct bpf_state *state =
		calloc(1, sizeof(*state) + programs->meter_count * sizeof(struct ticker *));
	if (!state)
		return problem_set(problem, -ENOMEM, "out of memory");

	state->setup = setup;
	state->native = native;
	state->programs = MOVE(programs);
	*ret = state;
	return 0;
}

static int add_cpu(void *opaque, unsigned cpu, uint64_t period_ns, struct problem *problem)
{
	struct bpf_state *state = opaque;

	if (cpu >= state->programs->meter_count)
		return problem_set(problem, -ENODEV, "the kernel has no CPU %u", cpu);
	return ticker_start(state->setup, state->programs, cpu, period_ns, problem,
			    &state->tickers[cpu]);
}

static void remove_cpu(void *opaque, unsigned cpu)
{
	struct bpf_state *state = opaque;

	ticker_free(MOVE(state->tickers[cpu]));
}

static int set_period(void *opaque, unsigned cpu, uint64_t period_ns)
{
	struct bpf_state *state = opaque;

	return ticker_set_period(state->tickers[cpu], period_ns);
}

static void aim(void *opaque, unsigned cpu, const uint64_t aims[], size_t count, uint64_t others_ns)
{
	struct bpf_state *state = opaque;
	volatile struct meter *meter = &state->programs->meters[cpu];

	for (size_t i = 0; i < AIMS_MAX; i++)
		meter->aims[i] = i < count ? aims[i] : 0;
	meter->others_ns = others_ns;
}

static int locate(void *opaque, uint64_t task_handle, uint32_t tid)
{
	struct bpf_state *state = opaque;

	return programs_locate(state->programs, task_handle, tid);
}

static void want_stacks(void *opaque, const struct stack_wishes *wishes)
{
	struct bpf_state *state = opaque;

	stack_pool_wish(&state->programs->stacks, wishes);
}

static void want_gap(void *opaque, const struct task_identity *task)
{
	struct bpf_state *state = opaque;

	bpf_map_update_elem(state->programs->gap_wishes_fd, &(uint32_t){ task->tid % GAP_WISHES },
			    &task->tid, BPF_ANY);
}

static void read_task(const struct record_head *head, struct task_identity *task)
{
	task->pid = head->pid;
	task->tid = head->tid;
	task->uid = head->uid;
	task->start_ns = head->start_ns;
	task->exec_id = head->exec_id;
	task->cgroup_id = head->cgroup_id;
	memcpy(task->command, head->command, sizeof(task->command) - 1);
	memcpy(task->thread, head->thread, sizeof(task->thread) - 1);
}

static void read_head(const struct record_head *head, struct capture *capture)
{
	read_task(head, &capture->task);
	capture->task_handle = head->task;
	capture->cpu = head->cpu;
	capture->time_ns = head->time_ns;
	capture->weight_ns = head->weight_ns;
	capture->skipped = head->skipped;
	capture->in_kernel = head->type == RECORD_KERNEL;
	capture->system_call = (int32_t)head->system_call;
}

static void read_location(const struct record *record, struct code_location *location)
{
	location->address = record->address;
	if (record->mapping == RECORD_MAPPING_ANONYMOUS)
		location->mapping = MAPPING_ANONYMOUS;
	if (record->mapping != RECORD_MAPPING_FILE)
		return;

	location->mapping = MAPPING_FILE;
	location->offset = record->offset;
	location->inode = record->inode;
	location->device = makedev(record->device >> KERNEL_MINOR_BITS,
				   record->device & ((1U << KERNEL_MINOR_BITS) - 1));
	memcpy(location->name, record->name, strnlen(record->name, sizeof(location->name) - 1));
}

/* If the task has gone, the next tick in its cgroup asks again. */
static void judge_cgroup(struct bpf_state *state, const struct record_head *head)
{
	CLEANUP(task_cgroups_clear) struct task_cgroups cgroups = { 0 };

	if (task_cgroups_read((pid_t)head->tid, &cgroups) >= 0)
		programs_judge_cgroup(state->programs, head,
				      scope_allows_cgroups(state->setup->scope, &cgroups));
}

static void read_gap_point(const struct gap_point *point, struct gap_sample *sample)
{
	memcpy(sample->state.general, point->general, sizeof(point->general));
	memcpy(sample->stack, point->stack, sizeof(point->stack));
	sample->state.address = point->address;
	sample->state.flags = point->flags;
	sample->state.stack_start = point->stack_start;
	sample->state.stack_size = (uint32_t)point->stack_size;
}

static void take_gap(const struct bpf_state *state, const struct gap_record *record)
{
	const struct ticker *ticker = state->tickers[record->record.head.cpu];
	if (!ticker)
		return;

	struct gap_plan plan = ticker_gap_plan(ticker);
	struct gap_samples gap = { .cpu = record->record.head.cpu,
				   .time_ns = record->points[0].time_ns,
				   .cost_ns = GAP_INTERRUPTS * plan.interrupt_ns + GAP_SWITCH_NS };
	struct gap_sample *last = &gap.samples[GAP_POINTS - 1];

	for (size_t i = 0; i < GAP_POINTS; i++) {
		const struct gap_point *point = &record->points[i];
		struct replay_sample *sample = &gap.samples[i].state;

		read_gap_point(point, &gap.samples[i]);
		sample->thread_pointer = record->thread_pointer;
		if (i == 0)
			continue;
		sample->ran_ns = gap_running_time(&plan, i - 1, point->time_ns - point[-1].time_ns);
		if (sample->ran_ns == 0)
			return;
	}
	read_task(&record->record.head, &gap.task);
	read_location(&record->record, &gap.location);
	last->has_registers = record->has_registers &&
			      native_read_saved(&state->native, record + 1, &last->registers) == 0;
	state->setup->on_gap(state->setup->gap_context, &gap);
}

static void take_record(void *opaque, const struct record *record)
{
	struct bpf_state *state = opaque;
	enum record_type type = record->head.type;
	const struct stack_pool *pool = &state->programs->stacks;
	struct captured_stack stack, waiting_stack;
	struct vector_registers registers;
	struct capture capture = { 0 };

	if (type == RECORD_NEW_CGROUP) {
		judge_cgroup(state, &record->head);
		return;
	}
	if (type == RECORD_GAP) {
		take_gap(state, (const struct gap_record *)record);
		return;
	}

	read_head(&record->head, &capture);
	capture.weight_ns = thread_clocks_weigh(&state->clocks, capture.task.tid,
						record->head.cpu_ns, capture.weight_ns);
	capture.stack = stack_pool_read(pool, &record->head, RECORD_OWN_STACK, &stack);
	capture.waiting_stack =
		stack_pool_read(pool, &record->head, RECORD_WAITING_STACK, &waiting_stack);
	if (type != RECORD_KERNEL) {
		capture.memory = record->memory;
		capture.isa = record->head.compat ? state->native.compat_isa : state->native.isa;
		read_location(record, &capture.location);
	}
	if (type != RECORD_KERNEL && type != RECORD_NO_CODE)
		code_window_fill(&capture.code, record->address, record->code_start, record->code,
				 sizeof(record->code));
	if (type == RECORD_REGISTERS) {
		if (native_read_saved(&state->native, record + 1, &registers) < 0)
			type = RECORD_UNREADABLE;
		else
			capture.registers = &registers;
	}
	state->sink(state->context, &capture, misses[type]);
	stack_pool_return_tickets(pool, &record->head);
}

static int drain(void *opaque, uint64_t now_ns, capture_sink *sink, void *context,
		 struct problem *problem)
{
	struct bpf_state *state = opaque;

	(void)now_ns;
	(void)problem;
	state->sink = sink;
	state->context = context;
	programs_drain(state->programs, take_record, state);
	return 0;
}

static bool check_cpu(void *opaque, unsigned cpu, struct tick_losses *ret)
{
	struct bpf_state *state = opaque;

	return ticker_check(state->tickers[cpu], ret);
}

static bool responsive(const void *opaque)
{
	const struct bpf_state *state = opaque;

	for (unsigned cpu = 0; cpu < state->programs->meter_count; cpu++)
		if (state->tickers[cpu] && !ticker_responsive(state->tickers[cpu]))
			return false;
	return true;
}

static void close_backend(void *opaque)
{
	struct bpf_state *state = opaque;

	programs_free(state->programs);
	free(state);
}

const struct register_backend bpf_backend = {
	.name = "bpf",
	.capture_cost_ns = 170 * NS_PER_US,
	.open = open_backend,
	.add_cpu = add_cpu,
	.remove_cpu = remove_cpu,
	.set_period = set_period,
	.aim = aim,
	.locate = locate,
	.want_stacks = want_stacks,
	.want_gap = want_gap,
	.drain = drain,
	.check_cpu = check_cpu,
	.responsive = responsive,
	.close = close_backend,
};
