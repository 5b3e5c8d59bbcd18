#include "collectors/registers/ptrace/ptrace_backend.h"

#include "collectors/registers/ptrace/stop.h"
#include "collectors/registers/ptrace/thread_list.h"
#include "collectors/registers/task/tasks.h"
#include "collectors/registers/worker.h"

#include <vecmond/thread.h>

#include <errno.h>
#include <stdatomic.h>
#include <sys/prctl.h>

#define ROUND_MAX_NS (100 * NS_PER_MS) /* So that a burst begins soon. */
#define ROUNDS_PER_LISTING 10
/* Between two listings lies this many times as long as one takes. */
#define LISTING_REST_FOR_TARGET 20
#define LISTING_REST_FOR_HOST 200
#define LEAST_PROGRESS_NS (50 * NS_PER_US)

struct ptrace_state {
	struct worker *worker;
	struct native native;
	uint64_t base_period_ns;
	atomic_uint cpu_count;
	_Atomic uint64_t periods_ns[CPUS_MAX]; /* 0 for a CPU that is not sampled. */

	/* The rest is the worker's. */
	uint64_t due_ns[CPUS_MAX];
	struct thread_list list;
	uint64_t list_due_ns;
	size_t turn;
	struct mapping_cache mappings;
};

/* A capture stands for the CPU time that its thread has used since the one before. A thread that
 * has hardly run since then would show the same registers twice. */
static bool weigh(struct watched *thread, uint64_t period_ns, struct capture *capture)
{
	uint64_t used_ns = watched_cpu_time_ns(thread);

	if (used_ns == 0 || used_ns < thread->sampled_ns)
		capture->weight_ns = period_ns;
	else
		capture->weight_ns = used_ns - thread->sampled_ns;
	if (capture->weight_ns < LEAST_PROGRESS_NS)
		return false;
	thread->sampled_ns = used_ns;
	return true;
}

/* The thread may have called execve() or been replaced between its identification and its stop. */
static bool is_unchanged(const struct watched *thread, const struct task_status *before)
{
	struct task_status after;

	return task_read_status(thread->pid, thread->tid, &after) == 0 &&
	       after.start_ns == before->start_ns && after.exec_id == before->exec_id;
}

static enum stop_result sample(struct ptrace_state *self, struct watched *thread,
			       const struct task_status *status, uint64_t period_ns)
{
	struct capture capture = { .cpu = status->cpu, .time_ns = clock_ns(CLOCK_MONOTONIC) };
	enum stop_result result = STOP_NOTHING;
	struct vector_registers registers;

	if (task_identify(worker_scope(self->worker), thread->pid, thread->tid, status,
			  &capture.task) == 0)
		result = stop_and_capture(&self->native, &capture, &registers);
	if (result == STOP_STILL_ATTACHED || !weigh(thread, period_ns, &capture) ||
	    result == STOP_NOTHING)
		return result;

	if (!capture.in_kernel)
		task_locate(&self->mappings, &capture);
	if (is_unchanged(thread, status))
		worker_put(self->worker, &capture,
			   result == STOP_NO_CODE ? MISS_NO_CODE : MISS_COUNT);
	return result;
}

/* Samples one runnable thread on each CPU that is due. Threads that share a CPU take turns. Returns
 * false if a thread is still attached. */
static bool run_round(struct ptrace_state *self, uint64_t now_ns)
{
	size_t first = self->turn, count = self->list.count;

	for (size_t i = first; i < first + count; i++) {
		struct watched *thread = &self->list.threads[i % count];
		struct task_status status;

		if (!thread->active || thread->pid == getpid() ||
		    task_read_status(thread->pid, thread->tid, &status) < 0 || !status.runnable ||
		    status.cpu >= CPUS_MAX || now_ns < self->due_ns[status.cpu])
			continue;

		uint64_t period_ns = self->periods_ns[status.cpu];
		if (period_ns == 0) {
			thread->sampled_ns = thread->counted_ns;
			continue;
		}

		/* An eighth early, so that a round that comes a little soon is not wasted. */
		self->due_ns[status.cpu] = now_ns + period_ns - period_ns / 8;
		if (self->turn == first)
			self->turn = (i + 1) % count;
		if (sample(self, thread, &status, period_ns) == STOP_STILL_ATTACHED)
			return false;
	}
	return true;
}

static uint64_t round_length_ns(const struct ptrace_state *self)
{
	uint64_t length_ns = self->cpu_count ? ROUND_MAX_NS : self->base_period_ns;

	for (unsigned cpu = 0; cpu < self->cpu_count; cpu++) {
		uint64_t period_ns = self->periods_ns[cpu];

		if (period_ns > 0)
			length_ns = MIN(length_ns, period_ns);
	}
	return length_ns;
}

static void update_list(struct ptrace_state *self, uint64_t round_ns)
{
	const struct scope *scope = worker_scope(self->worker);
	bool first = self->list.count == 0;
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);

	thread_list_update(&self->list, scope);

	uint64_t rest_ns = (scope->target ? LISTING_REST_FOR_TARGET : LISTING_REST_FOR_HOST) *
			   (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);

	if (first) /* Every thread counts as active until the second, which makes rounds slow. */
		rest_ns = 0;
	self->list_due_ns = clock_ns(CLOCK_MONOTONIC) + MAX(rest_ns, ROUNDS_PER_LISTING * round_ns);
}

static void *trace(void *argument)
{
	struct ptrace_state *self = argument;
	uint64_t wait_ns = 0;

	prctl(PR_SET_TIMERSLACK, 1); /* A stopped thread waits for this one's naps. */
	while (worker_sleep(self->worker, wait_ns)) {
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), round_ns = round_length_ns(self);

		if (now_ns >= self->list_due_ns)
			update_list(self, round_ns);
		if (!run_round(self, now_ns))
			break;
		wait_ns = round_ns - MIN(clock_ns(CLOCK_MONOTONIC) - now_ns, round_ns / 2);
	}
	return NULL;
}

/* Tracing runs in a thread of its own, which ends whenever it has to let go of a tracee. */
static void supervise(struct worker *worker, void *state)
{
	struct thread_options options = { .name = "vecmond-trace", .cpu = ANY_CPU };
	struct ptrace_state *self = state;
	pthread_t thread;

	do {
		if (thread_start(&options, trace, self, &thread) == 0)
			pthread_join(thread, NULL);
	} while (worker_sleep(worker, round_length_ns(self)));
}

static void release(void *state)
{
	struct ptrace_state *self = state;

	thread_list_clear(&self->list);
	free(self);
}

static int open_backend(const struct backend_setup *setup, struct problem *problem, void **ret)
{
	static const struct worker_job job = { "vecmond-ptrace", supervise, release };

	int r = tasks_check_proc(problem);
	if (r == 0 && setup->scope->target)
		r = stop_probe(setup->scope->target, problem);
	if (r < 0)
		return r;

	struct ptrace_state *self = calloc(1, sizeof(*self));
	if (!self)
		return problem_set(problem, -ENOMEM, "out of memory");

	self->base_period_ns = NS_PER_S / setup->rate_hz;
	native_detect(&self->native);
	r = worker_start(setup, &job, self, problem, &self->worker);
	if (r < 0)
		return r;

	*ret = self;
	return 0;
}

static int set_period(void *state, unsigned cpu, uint64_t period_ns)
{
	struct ptrace_state *self = state;

	self->periods_ns[cpu] = period_ns;
	self->cpu_count = MAX(self->cpu_count, cpu + 1);
	return 0;
}

static int add_cpu(void *state, unsigned cpu, uint64_t period_ns, struct problem *problem)
{
	(void)problem;
	return set_period(state, cpu, period_ns);
}

static void remove_cpu(void *state, unsigned cpu)
{
	set_period(state, cpu, 0);
}

static int drain(void *state, uint64_t now_ns, capture_sink *sink, void *context,
		 struct problem *problem)
{
	struct ptrace_state *self = state;

	(void)now_ns;
	(void)problem;
	worker_drain(self->worker, sink, context);
	return 0;
}

static bool check_cpu(void *state, unsigned cpu, struct tick_losses *ret)
{
	struct ptrace_state *self = state;

	*ret = (struct tick_losses){ .overruns = worker_take_overruns(self->worker, cpu) };
	return true;
}

static void close_backend(void *state)
{
	struct ptrace_state *self = state;

	worker_stop(self->worker);
}

const struct register_backend ptrace_backend = {
	.name = "ptrace",
	.sees_only_captures = true,
	.capture_cost_ns = 200 * NS_PER_US,
	.open = open_backend,
	.add_cpu = add_cpu,
	.remove_cpu = remove_cpu,
	.set_period = set_period,
	.drain = drain,
	.check_cpu = check_cpu,
	.close = close_backend,
};
