#include "collectors/registers/ptrace/ptrace_backend.h"

#include "collectors/registers/ptrace/reading.h"
#include "collectors/registers/ptrace/stop.h"
#include "collectors/registers/ptrace/thread_list.h"
#include "collectors/registers/task/tasks.h"
#include "collectors/registers/worker.h"

#include <vecmond/deadline.h>

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>

#define ROUND_MAX_NS (100 * NS_PER_MS) /* So that a burst begins soon. */
#define LISTING_PERIOD_NS (10 * NS_PER_MS)
/* Between two listings lies this many times as long as one takes. */
#define LISTING_REST_IN_BURST 20
#define LISTING_REST_FOR_TARGET 100
#define LISTING_REST_FOR_HOST 200
#define YOUNG_NS (4 * NS_PER_MS) /* Of CPU time. */

#define SAMPLES_MAX 64
#define SPIN_NS (50 * NS_PER_US)
#define PROMPT_NS (300 * NS_PER_US)
#define SHORTEST_NAP_NS (10 * NS_PER_US)
#define LONGEST_NAP_NS (10 * NS_PER_MS)
/* How long closing waits for a transfer to finish, and then for any thread to stop. */
#define TRANSFER_PATIENCE_NS (5 * NS_PER_S)
#define STOP_PATIENCE_NS (500 * NS_PER_MS)

/* One that is under way. */
struct sample {
	struct stop stop;
	struct capture capture;
	struct task_status status; /* From before the stop. */
	uint64_t period_ns;
};

struct ptrace_state {
	struct worker *worker;
	struct native native;
	uint64_t base_period_ns;
	bool has_cpu_times;
	atomic_bool finished;
	atomic_uint cpu_count;
	_Atomic uint64_t periods_ns[CPUS_MAX]; /* 0 for a CPU that is not sampled. */

	/* The rest is the worker's. */
	uint64_t due_ns[CPUS_MAX];
	struct thread_list list;
	uint64_t list_due_ns;
	size_t turn;
	struct mapping_cache mappings;
	struct reading reading;
	struct sample samples[SAMPLES_MAX];
	size_t sample_count;
};

/* The thread may have called execve() or been replaced between its identification and its stop. */
static bool is_unchanged(const struct watched *thread, const struct task_status *before)
{
	struct task_status after;

	return task_read_status(thread->pid, thread->tid, &after) == 0 &&
	       after.start_ns == before->start_ns && after.exec_id == before->exec_id;
}

/* Reads the thread while it is stopped, and leaves all else until it runs again. */
static enum stop_state take_capture(struct ptrace_state *self, struct sample *sample)
{
	struct capture *capture = &self->reading.capture;
	struct stack_wish wish = worker_stack_wish(self->worker, sample->capture.task.pid);

	*capture = sample->capture;
	capture->time_ns = clock_ns(CLOCK_MONOTONIC);
	bool was_read = sample->stop.tid == (pid_t)capture->task.tid &&
			reading_take(&self->native, &wish, &self->reading) == 0;
	enum stop_state state = stop_end(&sample->stop);
	struct watched *thread = thread_list_find(&self->list, sample->stop.pid, sample->stop.tid);

	if (thread && sample->stop.restarted)
		watched_spare(thread);
	if (was_read && thread)
		capture->weight_ns = watched_take_weight_ns(thread, sample->period_ns);
	if (thread && capture->weight_ns > 0) {
		if (!capture->in_kernel)
			task_locate(&self->mappings, capture);
		if (is_unchanged(thread, &sample->status))
			worker_put(self->worker, capture, self->reading.miss);
	}
	return state;
}

/* Takes each sample as far as it goes. Returns how soon to come back: the longer a thread has
 * taken, the longer it is likely to take yet. */
static uint64_t advance_samples(struct ptrace_state *self)
{
	uint64_t nap_ns = UINT64_MAX;

	for (size_t i = self->sample_count; i-- > 0;) {
		struct sample *sample = &self->samples[i];
		enum stop_state state = stop_advance(&sample->stop);

		if (state == STOP_READY)
			state = take_capture(self, sample);
		if (state == STOP_OVER) {
			*sample = self->samples[--self->sample_count];
			continue;
		}

		uint64_t waited_ns = clock_ns(CLOCK_MONOTONIC) - sample->stop.changed_ns;

		nap_ns = MIN(nap_ns, MIN(SHORTEST_NAP_NS + waited_ns / 4, LONGEST_NAP_NS));
	}
	return nap_ns;
}

static void nap(uint64_t time_ns)
{
	nanosleep(&(struct timespec){ .tv_nsec = (long)time_ns }, NULL);
}

/* Most threads stop at once, and should not wait for the rest of the round. For one on another CPU
 * this spins: after a nap, a busy CPU may not come back for milliseconds. */
static void attend_to_last(struct ptrace_state *self)
{
	size_t count = self->sample_count;
	const struct sample *last = &self->samples[count - 1];
	uint64_t began_ns = last->stop.changed_ns;
	uint64_t spin_ns = (int)last->status.cpu == sched_getcpu() ? 0 : SPIN_NS;

	for (;;) {
		uint64_t nap_ns = advance_samples(self);
		uint64_t waited_ns = clock_ns(CLOCK_MONOTONIC) - began_ns;

		if (self->sample_count < count || waited_ns > PROMPT_NS)
			return;
		if (waited_ns > spin_ns)
			nap(MIN(nap_ns, PROMPT_NS));
	}
}

/* Attaching waits for an execve() in the same process, which in turn waits until its other threads,
 * but for the first, have been reaped by their tracer. */
static bool would_deadlock(const struct ptrace_state *self, pid_t pid)
{
	for (size_t i = 0; i < self->sample_count; i++)
		if (self->samples[i].stop.pid == pid && self->samples[i].stop.tid != pid)
			return true;
	return false;
}

/* A new process is likely to execute a program, or to ask for a tracer of its own. */
static bool is_young(const struct ptrace_state *self, const struct watched *thread)
{
	return self->has_cpu_times && thread->tid == thread->pid && thread->counted_ns < YOUNG_NS &&
	       watched_cpu_time_ns(thread) < YOUNG_NS;
}

static void begin_sample(struct ptrace_state *self, const struct watched *thread,
			 const struct task_status *status, uint64_t period_ns)
{
	struct sample *sample = &self->samples[self->sample_count];

	*sample = (struct sample){
		.capture = { .cpu = status->cpu },
		.status = *status,
		.period_ns = period_ns,
	};
	if (task_identify(worker_scope(self->worker), thread->pid, thread->tid, status,
			  &sample->capture.task) < 0 ||
	    stop_begin(thread->pid, thread->tid, &sample->stop) < 0)
		return;
	self->sample_count++;
	attend_to_last(self);
}

/* Samples one runnable thread on each CPU that is due. Threads that share a CPU take turns. */
static void run_round(struct ptrace_state *self, uint64_t now_ns, uint64_t round_ns)
{
	size_t first = self->turn, count = self->list.count;
	size_t left =
		worker_scope(self->worker)->target && !round_is_in_burst(round_ns) ? 1 : SIZE_MAX;

	for (size_t i = first; i < first + count && left > 0 && self->sample_count < SAMPLES_MAX;
	     i++) {
		struct watched *thread = &self->list.threads[i % count];
		struct task_status status;

		if (!thread->active || thread->pid == getpid() ||
		    would_deadlock(self, thread->pid) || is_young(self, thread) ||
		    watched_is_spared(thread) ||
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
		if (--left == 0 || self->turn == first)
			self->turn = (i + 1) % count;
		begin_sample(self, thread, &status, period_ns);
	}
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
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t rest = !scope->target		       ? LISTING_REST_FOR_HOST
			: round_ns < LISTING_PERIOD_NS ? LISTING_REST_IN_BURST
						       : LISTING_REST_FOR_TARGET;

	if (self->list.count == 0) /* Until the second, every thread counts as active. */
		rest = 0;
	thread_list_update(&self->list, scope);

	uint64_t rest_ns = rest * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);

	self->list_due_ns = clock_ns(CLOCK_MONOTONIC) + MAX(rest_ns, LISTING_PERIOD_NS);
}

static bool any_is_transferring(const struct ptrace_state *self)
{
	for (size_t i = 0; i < self->sample_count; i++)
		if (self->samples[i].stop.transferring)
			return true;
	return false;
}

static void finish_samples(struct ptrace_state *self)
{
	uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
	bool abandoned = false;

	for (uint64_t nap_ns; (nap_ns = advance_samples(self)) != UINT64_MAX; nap(nap_ns)) {
		uint64_t waited_ns = clock_ns(CLOCK_MONOTONIC) - began_ns;

		if (waited_ns > STOP_PATIENCE_NS && !any_is_transferring(self))
			return;
		if (waited_ns > TRANSFER_PATIENCE_NS && !TAKE(abandoned, true))
			for (size_t i = 0; i < self->sample_count; i++)
				stop_abandon(&self->samples[i].stop);
	}
}

static void trace(struct worker *worker, void *state)
{
	struct ptrace_state *self = state;
	uint64_t wait_ns = 0, round_due_ns = 0;

	prctl(PR_SET_TIMERSLACK, 1); /* A stopped thread waits for this one's naps. */
	while (worker_sleep(worker, wait_ns)) {
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

		if (now_ns >= round_due_ns) {
			uint64_t round_ns = round_length_ns(self);

			if (now_ns >= self->list_due_ns)
				update_list(self, round_ns);
			run_round(self, now_ns, round_ns);
			round_due_ns =
				MAX(now_ns + round_ns, clock_ns(CLOCK_MONOTONIC) + round_ns / 2);
		}

		uint64_t nap_ns = advance_samples(self);

		wait_ns = MIN(nap_ns, time_until(round_due_ns));
	}
	finish_samples(self);
	self->finished = true;
}

static void release(void *state)
{
	struct ptrace_state *self = state;

	thread_list_clear(&self->list);
	free(self);
}

static int open_backend(const struct backend_setup *setup, struct problem *problem, void **ret)
{
	static const struct worker_job job = { "vecmond-ptrace", trace, release };

	int r = tasks_check_proc(problem);
	if (r == 0 && setup->scope->target)
		r = stop_probe(setup->scope->target, problem);
	if (r < 0)
		return r;

	struct ptrace_state *self = calloc(1, sizeof(*self));
	if (!self)
		return problem_set(problem, -ENOMEM, "out of memory");

	self->base_period_ns = NS_PER_S / setup->rate_hz;
	self->has_cpu_times = access("/proc/self/schedstat", F_OK) == 0;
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

static void want_stacks(void *state, const struct stack_wishes *wishes)
{
	struct ptrace_state *self = state;

	worker_want_stacks(self->worker, wishes);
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
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + TRANSFER_PATIENCE_NS + 2 * STOP_PATIENCE_NS;

	/* worker_stop() would not wait that long. */
	eventfd_write(worker_stop_fd(self->worker), 1);
	while (!self->finished && clock_ns(CLOCK_MONOTONIC) < end_ns)
		nap(NS_PER_MS);
	worker_stop(self->worker);
}

const struct register_backend ptrace_backend = {
	.name = "ptrace",
	.sees_only_captures = true,
	.capture_cost_ns = 200 * NS_PER_US,
	.open = open_backend,
	.set_period = set_period,
	.want_stacks = want_stacks,
	.drain = drain,
	.check_cpu = check_cpu,
	.close = close_backend,
};
