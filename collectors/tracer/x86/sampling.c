#include "collectors/tracer/x86/sampling.h"

#include "collectors/tracer/x86/fpu.h"

#include <vecmond/array.h>
#include <vecmond/deadline.h>

#include <sys/timerfd.h>

#define QUEUE_MAX 1024
#define PERIOD_MAX_NS (100 * NS_PER_MS)
#define TICK_REST 20  /* Between two ticks lies at least this many times as long as one takes. */
#define IDLE_STRIDE 8 /* A thread that has long been asleep is looked at this much less often. */
#define IDLE_TICKS 256

int sampling_identify(const struct tracee *tracee, struct capture *ret)
{
	/* A birth counts whatever the settings say of sampling. */
	struct scope everyone = { .target = tracee->id.pid, .realtime_tasks = true };
	struct task_status status;

	int r = task_read_status(tracee->id.pid, tracee->id.tid, &status);
	if (r < 0)
		return r;
	*ret = (struct capture){ .cpu = status.cpu, .time_ns = clock_ns(CLOCK_MONOTONIC) };
	return task_identify(&everyone, tracee->id.pid, tracee->id.tid, &status, &ret->task);
}

static uint64_t shortest_period_ns(const struct tracer *tracer)
{
	uint64_t period_ns = PERIOD_MAX_NS;

	for (unsigned cpu = 0; cpu < tracer->cpu_count; cpu++)
		if (tracer->periods_ns[cpu] > 0)
			period_ns = MIN(period_ns, tracer->periods_ns[cpu]);
	return period_ns;
}

/* The rules must not take the tracer's work for the program's. */
static void hide_tracing(pid_t tid, struct reading *reading)
{
	struct fpu_mode mode = { 0 };

	fpu_read_mode(tid, &mode);
	reading->registers.control |= mode.own_masks;
	fpu_unmark((uint8_t *)reading->registers.vectors, sizeof(reading->registers.vectors));
	for (size_t i = 0; i < MEMORY_OPERANDS_MAX; i++)
		fpu_unmark(reading->capture.memory.each[i].bytes,
			   sizeof(reading->capture.memory.each[i].bytes));
}

/* A thread lingers on both sides of a trap. Samples there would show mostly fresh NaNs. */
static bool is_held_by_trap(const struct tracee *tracee, const struct capture *capture)
{
	return capture->location.address == tracee->stepped_to ||
	       signal_guard_trap_is_due(&tracee->guard);
}

bool sampling_take(struct tracer *tracer, struct tracee *tracee)
{
	struct stack_wish wish = stack_wishes_find(&tracer->wishes, tracee->id.pid);
	CLEANUP(freep) struct reading *reading = malloc(sizeof(*reading));

	if (!reading || sampling_identify(tracee, &reading->capture) < 0 ||
	    reading_take(&tracer->native, &wish, reading) < 0)
		return false;

	struct capture *capture = &reading->capture;
	bool in_user_mode = !capture->in_kernel;

	if (in_user_mode && is_held_by_trap(tracee, capture))
		return false;
	capture->weight_ns = watched_take_weight_ns(&tracee->id, shortest_period_ns(tracer));
	if (capture->weight_ns == 0 || !tracer->sampling)
		return in_user_mode;
	if (in_user_mode)
		task_locate(&tracer->mappings, capture);
	if (capture->registers) {
		tracer->listener.sampled(tracer->listener.context, capture);
		hide_tracing(tracee->id.tid, reading);
	}
	if (tracer->queued < QUEUE_MAX && ARRAY_APPEND(tracer->queue, tracer->queued))
		tracer->queue[tracer->queued - 1] = MOVE(reading);
	else
		tracer->overruns++;
	return in_user_mode;
}

static void set_timer(const struct tracer *tracer, uint64_t wait_ns)
{
	struct itimerspec when = { .it_value = timespec_of(wait_ns) };

	timerfd_settime(tracer->timer, 0, &when, NULL);
}

static bool is_due(const struct tracer *tracer, struct tracee *tracee, uint64_t now_ns)
{
	uint64_t period_ns = tracer->periods_ns[tracee->cpu] ?: PERIOD_MAX_NS;
	struct task_status status;

	/* An eighth early, so that a tick that comes a little soon is not wasted. */
	if (!tracee->started || tracee->asked || tracee->paused || tracee->stop.transferring ||
	    now_ns < tracee->sampled_at_ns + period_ns - period_ns / 8 ||
	    (tracee->idle_ticks++ > IDLE_TICKS && tracee->idle_ticks % IDLE_STRIDE != 0) ||
	    task_read_status(tracee->id.pid, tracee->id.tid, &status) < 0 || !status.runnable ||
	    watched_is_spared(&tracee->id))
		return false;
	tracee->idle_ticks = 0;
	tracee->sampled_at_ns = now_ns;
	tracee->cpu = MIN(status.cpu, CPUS_MAX - 1);
	return true;
}

void tracer_tick(struct tracer *tracer)
{
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID), now_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t period_ns = shortest_period_ns(tracer);
	/* A burst shares its ticks among the CPUs. After it, the rate is halved. */
	uint64_t pause_ns = round_is_in_burst(period_ns) ? period_ns / MAX(tracer->cpu_count, 1)
							 : 2 * period_ns;

	/* One at a time: a thread that goes on can take the tracer's CPU while another waits. */
	for (size_t i = tracer->turn; i < tracer->turn + tracer->count; i++)
		if (is_due(tracer, tracer->tracees[i % tracer->count], now_ns)) {
			tracee_ask_to_stop(tracer->tracees[i % tracer->count]);
			tracer->turn = (i + 1) % tracer->count;
			break;
		}

	uint64_t rest_ns = TICK_REST * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);

	set_timer(tracer, MAX(pause_ns, rest_ns));
}

static int open_backend(const struct backend_setup *setup, struct problem *problem, void **ret)
{
	struct tracer *tracer = (struct tracer *)setup->backend; /* Its first member. */

	int r = tasks_check_proc(problem);
	if (r < 0)
		return r;
	tracer->sampling = true;
	*ret = tracer;
	return 0;
}

static int set_period(void *state, unsigned cpu, uint64_t period_ns)
{
	struct tracer *tracer = state;

	if (period_ns > 0 && period_ns < shortest_period_ns(tracer))
		set_timer(tracer, period_ns);
	tracer->periods_ns[cpu] = period_ns;
	tracer->cpu_count = MAX(tracer->cpu_count, cpu + 1);
	return 0;
}

static void want_stacks(void *state, const struct stack_wishes *wishes)
{
	stack_wishes_copy(wishes, &((struct tracer *)state)->wishes);
}

void sampling_discard_queue(struct tracer *tracer)
{
	while (tracer->queued > 0)
		free(tracer->queue[--tracer->queued]);
}

static int drain(void *state, uint64_t now_ns, capture_sink *sink, void *context,
		 struct problem *problem)
{
	struct tracer *tracer = state;

	(void)now_ns, (void)problem;
	for (size_t i = 0; i < tracer->queued; i++)
		sink(context, &tracer->queue[i]->capture, tracer->queue[i]->miss);
	sampling_discard_queue(tracer);
	return 0;
}

static bool check_cpu(void *state, unsigned cpu, struct tick_losses *ret)
{
	(void)cpu;
	*ret = (struct tick_losses){ .overruns = TAKE(((struct tracer *)state)->overruns, 0) };
	return true;
}

static void close_backend(void *state)
{
	((struct tracer *)state)->sampling = false;
}

const struct register_backend sampling_backend = {
	.name = "tracer",
	.sees_only_captures = true,
	.capture_cost_ns = 200 * NS_PER_US,
	.open = open_backend,
	.set_period = set_period,
	.want_stacks = want_stacks,
	.drain = drain,
	.check_cpu = check_cpu,
	.close = close_backend,
};
