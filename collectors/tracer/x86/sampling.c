#include "collectors/tracer/x86/sampling.h"

#include "collectors/registers/ptrace/schedule.h"
#include "collectors/tracer/x86/fpu.h"

#include <vecmond/array.h>
#include <vecmond/deadline.h>

#include <sys/timerfd.h>

#define QUEUE_MAX 1024
#define ROUND_REST 20 /* The pause after a round is at least this many times its cost. */
/* A thread that was asleep in this many rounds is looked at only in every eighth. */
#define IDLE_ROUNDS 256
#define IDLE_STRIDE 8

struct sampling {
	struct tracer *tracer;
	struct register_backend backend;
	bool is_open;
	int timer;
	struct schedule schedule;
	struct stack_wishes wishes;
	struct reading **queue;
	size_t queued;
	uint64_t overruns;
};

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

/* A trap holds a thread up, just before and after its instruction. Samples taken there would make
 * a rare birth look like most of the work. */
static bool is_held_by_trap(const struct tracee *tracee, const struct capture *capture)
{
	return capture->location.address == tracee->stepped_to ||
	       signal_guard_trap_is_due(&tracee->guard);
}

bool sampling_take(struct sampling *sampling, struct tracee *tracee)
{
	struct tracer *tracer = sampling->tracer;
	struct stack_wish wish = stack_wishes_find(&sampling->wishes, tracee->id.pid);
	CLEANUP(freep) struct reading *reading = malloc(sizeof(*reading));

	if (!reading || sampling_identify(tracee, &reading->capture) < 0 ||
	    reading_take(&tracer->native, &wish, reading) < 0)
		return false;

	struct capture *capture = &reading->capture;
	bool in_user_mode = !capture->in_kernel;

	if (in_user_mode && is_held_by_trap(tracee, capture))
		return false;
	capture->weight_ns = schedule_weigh_capture(&sampling->schedule, &tracee->id, capture->cpu);
	if (capture->weight_ns == 0 || !sampling->is_open)
		return in_user_mode;
	if (in_user_mode)
		task_locate(&tracer->mappings, capture);
	if (capture->registers) {
		tracer->listener.sampled(tracer->listener.context, capture);
		hide_tracing(tracee->id.tid, reading);
	}
	if (sampling->queued < QUEUE_MAX && ARRAY_APPEND(sampling->queue, sampling->queued))
		sampling->queue[sampling->queued - 1] = MOVE(reading);
	else
		sampling->overruns++;
	return in_user_mode;
}

static void set_timer(const struct sampling *sampling, uint64_t wait_ns)
{
	struct itimerspec when = { .it_value = timespec_of(wait_ns) };

	timerfd_settime(sampling->timer, 0, &when, NULL);
}

static struct watched *get_thread(void *context, size_t number)
{
	struct tracee *tracee = ((struct tracer *)context)->tracees[number];

	if (!tracee->started || tracee->asked || tracee->paused || tracee->stop.transferring)
		return NULL;
	tracee->idle_rounds++;
	return tracee->idle_rounds <= IDLE_ROUNDS || tracee->idle_rounds % IDLE_STRIDE == 0
		       ? &tracee->id
		       : NULL;
}

static void stop_thread(void *context, size_t number, const struct task_status *status)
{
	struct tracee *tracee = ((struct tracer *)context)->tracees[number];

	(void)status;
	tracee->idle_rounds = 0;
	tracee_ask_to_stop(tracee);
}

void tracer_tick(struct tracer *tracer)
{
	struct round_threads threads = { tracer->count, get_thread, stop_thread, tracer };
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t pause_ns = schedule_run_round(&tracer->sampling->schedule, &threads,
					       clock_ns(CLOCK_MONOTONIC));
	uint64_t rest_ns = ROUND_REST * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);

	set_timer(tracer->sampling, MAX(pause_ns, rest_ns));
}

int tracer_fd(const struct tracer *tracer)
{
	return tracer->sampling->timer;
}

const struct register_backend *tracer_backend(struct tracer *tracer)
{
	return &tracer->sampling->backend;
}

static int open_backend(const struct backend_setup *setup, struct problem *problem, void **ret)
{
	struct sampling *sampling = setup->backend->context;

	int r = tasks_check_proc(problem);
	if (r < 0)
		return r;
	sampling->is_open = true;
	*ret = sampling;
	return 0;
}

static int set_period(void *state, unsigned cpu, uint64_t period_ns)
{
	struct sampling *sampling = state;

	if (period_ns > 0 && period_ns < schedule_period_ns(&sampling->schedule))
		set_timer(sampling, period_ns);
	schedule_set_period(&sampling->schedule, cpu, period_ns);
	return 0;
}

static void want_stacks(void *state, const struct stack_wishes *wishes)
{
	stack_wishes_copy(wishes, &((struct sampling *)state)->wishes);
}

static void discard_queue(struct sampling *sampling)
{
	while (sampling->queued > 0)
		free(sampling->queue[--sampling->queued]);
}

static int drain(void *state, uint64_t now_ns, capture_sink *sink, void *context,
		 struct problem *problem)
{
	struct sampling *sampling = state;

	(void)now_ns, (void)problem;
	for (size_t i = 0; i < sampling->queued; i++)
		sink(context, &sampling->queue[i]->capture, sampling->queue[i]->miss);
	discard_queue(sampling);
	return 0;
}

static bool check_cpu(void *state, unsigned cpu, struct tick_losses *ret)
{
	struct sampling *sampling = state;

	(void)cpu;
	*ret = (struct tick_losses){ .overruns = sampling->overruns };
	sampling->overruns = 0;
	return true;
}

static void close_backend(void *state)
{
	((struct sampling *)state)->is_open = false;
}

int sampling_new(struct tracer *tracer, struct sampling **ret)
{
	CLEANUP(freep) struct sampling *sampling = calloc(1, sizeof(*sampling));
	if (!sampling)
		return -ENOMEM;

	sampling->timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
	if (sampling->timer < 0)
		return -errno;
	sampling->tracer = tracer;
	sampling->schedule.for_command = true;
	/* A thread that goes on can take the tracer's CPU while another is still stopped. */
	sampling->schedule.one_at_a_time = true;
	sampling->backend = (struct register_backend){
		.name = "tracer",
		.context = sampling,
		.sees_only_captures = true,
		.capture_cost_ns = PTRACE_CAPTURE_COST_NS,
		.open = open_backend,
		.set_period = set_period,
		.want_stacks = want_stacks,
		.drain = drain,
		.check_cpu = check_cpu,
		.close = close_backend,
	};
	*ret = MOVE(sampling);
	return 0;
}

void sampling_free(struct sampling *sampling)
{
	if (!sampling)
		return;
	discard_queue(sampling);
	stack_wishes_clear(&sampling->wishes);
	closep(&sampling->timer);
	free(sampling->queue);
	free(sampling);
}
