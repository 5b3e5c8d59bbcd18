#include "collectors/registers/perf/perf_backend.h"

#include "collectors/registers/perf/sample.h"
#include "collectors/registers/perf/support.h"
#include "collectors/registers/task/native.h"
#include "collectors/registers/task/tasks.h"
#include "collectors/registers/worker.h"

#include <vecmond/host.h>

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/epoll.h>

#define STOP_TAG CPUS_MAX

struct perf_cpu {
	struct sampling_event *event;
	uint64_t period_ns;
	uint64_t last_time_ns;
	uint64_t enabled_ns;
};

struct perf_state {
	const struct sampling_ops *ops;
	const struct host *host;
	struct worker *worker;
	struct perf_support support;
	struct sample_request request;
	struct native native;
	int epoll_fd;
	atomic_int error;

	pthread_mutex_t lock; /* For cpus. It is never held while a task is read. */
	struct perf_cpu cpus[CPUS_MAX];

	/* The worker's. */
	uint64_t record[RECORD_WORDS_MAX];
	struct mapping_cache mappings;
};

/* Cycles stop while a CPU idles and their speed varies. So a sample stands for the time since the
 * one before, or for one period if that is so long that the CPU has idled in between. */
static uint64_t weigh(struct perf_cpu *each, uint64_t time_ns)
{
	uint64_t since_ns = time_ns - TAKE(each->last_time_ns, time_ns);

	return since_ns < each->period_ns + each->period_ns / 2 ? since_ns : each->period_ns;
}

static bool next_sample(struct perf_state *state, struct worker *worker, struct sample *sample,
			struct capture *capture)
{
	struct perf_cpu *each = &state->cpus[capture->cpu];
	int r = 0;

	pthread_mutex_lock(&state->lock);
	if (each->event) {
		r = ring_next_sample(&each->event->ring, state->record);
		worker_count_overruns(worker, capture->cpu, TAKE(each->event->ring.lost, 0));
	}
	if (r > 0 && sample_decode(&state->request, state->record, r, sample) < 0)
		r = -EBADMSG;
	if (r > 0) {
		capture->time_ns = sample->time;
		capture->weight_ns = weigh(each, sample->time);
	}
	pthread_mutex_unlock(&state->lock);

	if (r < 0)
		state->error = r;
	return r > 0;
}

/* A task outside vecmond's PID namespace has the id 0, as the idle task has. */
static bool identify(const struct scope *scope, const struct sample *sample,
		     struct capture *capture)
{
	pid_t pid = (pid_t)sample->pid, tid = (pid_t)sample->tid;
	struct task_status status;

	return pid > 0 && task_read_status(pid, tid, &status) == 0 &&
	       process_in_family(scope, pid) &&
	       task_identify(scope, pid, tid, &status, &capture->task) == 0;
}

static enum miss read_user_state(struct perf_state *state, const struct sample *sample,
				 struct capture *capture, struct vector_registers *registers)
{
	const struct sample_regs *regs = sample_any_regs(sample);

	capture->isa =
		regs->abi & PERF_SAMPLE_REGS_ABI_32 ? state->native.compat_isa : state->native.isa;
	capture->location.address = sample->ip;
	task_locate(&state->mappings, capture);
	if (task_read_code(capture) < 0)
		return MISS_NO_CODE;
	if (state->support.plan == PLAN_CLOCK)
		return MISS_COUNT;
	if (sample_read_vectors(&state->request, regs, registers) < 0)
		return MISS_ERROR;
	capture->registers = registers;
	return MISS_COUNT;
}

/* Returns false if the CPU's ring is empty. */
static bool take_sample(struct perf_state *state, struct worker *worker, unsigned cpu)
{
	struct capture capture = { .cpu = cpu };
	struct vector_registers registers;
	enum miss miss = MISS_COUNT;
	struct sample sample;

	if (!next_sample(state, worker, &sample, &capture))
		return false;
	if (!identify(worker_scope(worker), &sample, &capture))
		return true;

	capture.in_kernel = (sample.misc & PERF_RECORD_MISC_CPUMODE_MASK) != PERF_RECORD_MISC_USER;
	if (!capture.in_kernel)
		miss = read_user_state(state, &sample, &capture, &registers);
	worker_put(worker, &capture, miss);
	return true;
}

static int watch(const struct perf_state *state, int fd, unsigned tag)
{
	struct epoll_event event = { .events = EPOLLIN | EPOLLET, .data.u32 = tag };

	return epoll_ctl(state->epoll_fd, EPOLL_CTL_ADD, fd, &event) < 0 ? -errno : 0;
}

static void read_rings(struct worker *worker, void *opaque)
{
	struct perf_state *state = opaque;
	struct epoll_event ready;

	/* Polling a perf event clears its readiness, so the epoll set cannot itself be polled. */
	state->error = watch(state, worker_stop_fd(worker), STOP_TAG);
	while (state->error == 0) {
		if (epoll_wait(state->epoll_fd, &ready, 1, -1) != 1)
			continue;
		if (ready.data.u32 == STOP_TAG)
			return;
		while (take_sample(state, worker, ready.data.u32))
			continue;
	}
}

static void release(void *opaque)
{
	struct perf_state *state = opaque;

	closep(&state->epoll_fd);
	free(state);
}

static int start(const struct sampling_ops *ops, const struct backend_setup *setup,
		 const struct perf_support *support, struct problem *problem, void **ret)
{
	static const struct worker_job job = { "vecmond-perf", read_rings, release };

	int r = tasks_check_proc(problem);
	if (r < 0)
		return r;

	struct perf_state *state = calloc(1, sizeof(*state));
	if (!state)
		return problem_set(problem, -ENOMEM, "out of memory");

	state->ops = ops;
	state->host = setup->host;
	state->support = *support;
	state->request = sample_request_make(support->plan, support->layout, 0);
	native_detect(&state->native);
	pthread_mutex_init(&state->lock, NULL);
	state->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (state->epoll_fd < 0) {
		r = -errno;
		release(state);
		return host_explain_perf_error(setup->host, r, "the sampling timer", problem);
	}

	r = worker_start(setup, &job, state, problem, &state->worker);
	if (r == 0)
		*ret = state;
	return r;
}

int perf_backend_open(const struct sampling_ops *ops, const struct backend_setup *setup,
		      struct problem *problem, void **ret)
{
	struct perf_support support;

	int r = perf_support_find(ops, setup->host, problem, &support);
	return r < 0 ? r : start(ops, setup, &support, problem, ret);
}

static int open_perf(const struct backend_setup *setup, struct problem *problem, void **ret)
{
	return perf_backend_open(&kernel_sampling_ops, setup, problem, ret);
}

static int open_clock(const struct backend_setup *setup, struct problem *problem, void **ret)
{
	struct perf_support support = { .plan = PLAN_CLOCK, .units_per_ns = 1 };

	return start(&kernel_sampling_ops, setup, &support, problem, ret);
}

static uint64_t period_in_units(const struct perf_state *state, uint64_t period_ns)
{
	return (uint64_t)((double)period_ns * state->support.units_per_ns);
}

static struct sampling_event *swap_event(struct perf_state *state, unsigned cpu,
					 struct sampling_event *event, uint64_t period_ns)
{
	pthread_mutex_lock(&state->lock);

	struct sampling_event *old = state->cpus[cpu].event;

	state->cpus[cpu] = (struct perf_cpu){ .event = event, .period_ns = period_ns };
	pthread_mutex_unlock(&state->lock);
	return old;
}

static void remove_cpu(void *opaque, unsigned cpu)
{
	sampling_event_free(swap_event(opaque, cpu, NULL, 0));
}

static int add_cpu(void *opaque, unsigned cpu, uint64_t period_ns, struct problem *problem)
{
	struct perf_state *state = opaque;
	struct sample_request request = state->request;
	struct sampling_event *event;

	request.attr.sample_period = period_in_units(state, period_ns);

	int r = sampling_event_open(state->ops, &request, (int)cpu, &event);
	if (r == 0) {
		swap_event(state, cpu, event, period_ns);
		r = watch(state, event->fd, cpu);
	}
	if (r == 0)
		return 0;
	remove_cpu(state, cpu);
	return host_explain_perf_error(state->host, r, "the sampling timer", problem);
}

static int set_period(void *opaque, unsigned cpu, uint64_t period_ns)
{
	struct perf_state *state = opaque;

	int r = state->ops->set_period(state->cpus[cpu].event->fd,
				       period_in_units(state, period_ns));
	if (r < 0)
		return r;

	pthread_mutex_lock(&state->lock);
	state->cpus[cpu].period_ns = period_ns;
	pthread_mutex_unlock(&state->lock);
	return 0;
}

static int drain(void *opaque, uint64_t now_ns, capture_sink *sink, void *context,
		 struct problem *problem)
{
	struct perf_state *state = opaque;

	(void)now_ns;
	worker_drain(state->worker, sink, context);

	int r = state->error;
	return r < 0 ? problem_set(problem, r, "cannot read the records: %s", strerror(-r)) : 0;
}

static bool check_cpu(void *opaque, unsigned cpu, struct tick_losses *ret)
{
	struct perf_state *state = opaque;
	struct perf_cpu *each = &state->cpus[cpu];

	*ret = (struct tick_losses){ .overruns = worker_take_overruns(state->worker, cpu) };
	return state->ops->is_running(each->event->fd, &each->enabled_ns);
}

static void close_backend(void *opaque)
{
	struct perf_state *state = opaque;

	worker_stop(state->worker);
}

#define PERF_BACKEND                                                                               \
	.sees_only_captures = true, .capture_cost_ns = 100 * NS_PER_US, .add_cpu = add_cpu,        \
	.remove_cpu = remove_cpu, .set_period = set_period, .drain = drain,                        \
	.check_cpu = check_cpu, .close = close_backend

const struct register_backend perf_backend = {
	.name = "perf",
	.open = open_perf,
	PERF_BACKEND,
};

const struct register_backend clock_backend = {
	.name = "cpu-clock",
	.instructions_only = true,
	.open = open_clock,
	PERF_BACKEND,
};
