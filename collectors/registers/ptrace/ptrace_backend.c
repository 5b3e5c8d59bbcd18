#include "collectors/registers/ptrace/ptrace_backend.h"

#include "collectors/registers/ptrace/gap.h"
#include "collectors/registers/ptrace/leak_checker.h"
#include "collectors/registers/ptrace/reading.h"
#include "collectors/registers/ptrace/schedule.h"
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

#define LISTING_PERIOD_NS (10 * NS_PER_MS)
/* Listing /proc is slow on a large host. The pause after a listing is this many times its cost. */
#define LISTING_REST_IN_BURST 20
#define LISTING_REST_FOR_TARGET 100
#define LISTING_REST_FOR_HOST 200
#define YOUNG_NS (4 * NS_PER_MS) /* Of CPU time. */

#define SAMPLES_MAX 64
#define SPIN_NS (50 * NS_PER_US)
#define PROMPT_NS (300 * NS_PER_US)
#define SHORTEST_NAP_NS (10 * NS_PER_US)
#define LONGEST_NAP_NS (10 * NS_PER_MS)
#define GUARD_PATIENCE_NS (200 * NS_PER_MS) /* See guard_exit(). */
/* How long closing waits for a transfer to finish, and then for any thread to stop. */
#define TRANSFER_PATIENCE_NS (5 * NS_PER_S)
#define STOP_PATIENCE_NS (500 * NS_PER_MS)

/* A sample that is under way. */
struct sample {
	struct stop stop;
	struct capture capture;
	struct task_status status; /* From before the stop. */
	bool guards_exit;	   /* See guard_exit(). */
};

struct ptrace_state {
	struct worker *worker;
	struct native native;
	bool has_cpu_times;
	atomic_bool finished;
	struct schedule schedule;

	/* The rest is the worker's. */
	struct thread_list list;
	uint64_t list_due_ns;
	struct mapping_cache mappings;
	struct reading reading;
	struct gap_taker gaps;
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

/* Any other thread that is stopped would have to wait meanwhile. And a thread that runs while it is
 * traced could start a leak check. */
static bool takes_gap_now(struct ptrace_state *self, const struct sample *sample)
{
	return self->reading.capture.registers && self->sample_count == 1 &&
	       !leak_checker_is_possible(&sample->status) &&
	       worker_take_gap_wish(self->worker, sample->capture.task.tid);
}

static void put_gap(struct ptrace_state *self)
{
	struct gap_samples *samples = &self->gaps.samples;
	struct capture middle = { .task = samples->task,
				  .time_ns = samples->time_ns,
				  .location = samples->location };

	task_locate(&self->mappings, &middle);
	samples->location = middle.location;
	worker_put_gap(self->worker, samples);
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
	bool with_gap = was_read && takes_gap_now(self, sample);
	enum stop_state state =
		with_gap ? gap_take(&self->gaps, &self->native, &sample->stop, capture)
			 : STOP_READY;

	if (state == STOP_READY)
		state = stop_end(&sample->stop);
	if (with_gap && self->gaps.complete)
		put_gap(self);

	struct watched *thread = thread_list_find(&self->list, sample->stop.pid, sample->stop.tid);

	if (thread && sample->stop.restarted)
		watched_spare(thread);
	if (was_read && thread)
		capture->weight_ns = schedule_weigh_capture(&self->schedule, thread, capture->cpu);
	if (thread && capture->weight_ns > 0) {
		if (!capture->in_kernel)
			task_locate(&self->mappings, capture);
		if (is_unchanged(thread, &sample->status))
			worker_put(self->worker, capture, self->reading.miss);
	}
	return state;
}

/* Whether another thread of the process than its first is being stopped. */
static bool is_stopping_later_thread(const struct ptrace_state *self, pid_t pid)
{
	for (size_t i = 0; i < self->sample_count; i++)
		if (self->samples[i].stop.pid == pid && self->samples[i].stop.tid != pid)
			return true;
	return false;
}

/* The other thread may be waiting for this one, so there is a limit. */
static bool must_stay_stopped(const struct ptrace_state *self, const struct sample *sample)
{
	return sample->guards_exit && is_stopping_later_thread(self, sample->stop.pid) &&
	       clock_ns(CLOCK_MONOTONIC) < sample->stop.changed_ns + GUARD_PATIENCE_NS;
}

/* Takes each sample as far as it goes. Returns how soon to come back: the longer a thread has
 * taken, the longer it is likely to take yet. */
static uint64_t advance_samples(struct ptrace_state *self)
{
	uint64_t nap_ns = UINT64_MAX;

	for (size_t i = self->sample_count; i-- > 0;) {
		struct sample *sample = &self->samples[i];
		enum stop_state state = must_stay_stopped(self, sample)
						? STOP_PENDING
						: stop_advance(&sample->stop);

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

/* A new process is likely to execute a program, or to ask for a tracer of its own. */
static bool is_young(const struct ptrace_state *self, const struct watched *thread)
{
	return self->has_cpu_times && thread->tid == thread->pid && thread->counted_ns < YOUNG_NS &&
	       watched_cpu_time_ns(thread) < YOUNG_NS;
}

/* NULL if the thread cannot be stopped. */
static struct sample *begin_sample(struct ptrace_state *self, const struct watched *thread,
				   const struct task_status *status)
{
	struct sample *sample = &self->samples[self->sample_count];

	*sample = (struct sample){ .capture = { .cpu = status->cpu }, .status = *status };
	if (task_identify(worker_scope(self->worker), thread->pid, thread->tid, status,
			  &sample->capture.task) < 0 ||
	    leak_checker_has_begun(thread->pid, thread->tid) ||
	    stop_begin(thread->pid, thread->tid, &sample->stop) < 0)
		return NULL;
	self->sample_count++;
	return sample;
}

/* While one thread is being stopped, the first could exit and start a leak check. So in a process
 * that may have a sanitizer, the first thread is stopped before any other, and goes on after it. */
static void guard_exit(struct ptrace_state *self, pid_t pid)
{
	struct watched *first = thread_list_find(&self->list, pid, pid);
	struct sample *guard = NULL;
	struct task_status status;

	for (size_t i = 0; i < self->sample_count; i++)
		if (self->samples[i].stop.tid == pid)
			guard = &self->samples[i];
	if (!guard && first && !watched_is_spared(first) &&
	    task_read_status(pid, pid, &status) == 0)
		guard = begin_sample(self, first, &status);
	if (guard)
		guard->guards_exit = true;
}

static void stop_thread(void *context, size_t number, const struct task_status *status)
{
	struct ptrace_state *self = context;
	const struct watched *thread = &self->list.threads[number];

	if (thread->tid != thread->pid && leak_checker_is_possible(status))
		guard_exit(self, thread->pid);
	if (begin_sample(self, thread, status))
		attend_to_last(self);
}

/* Holding two later threads of one process could deadlock: attaching waits for an execve() in that
 * process, which in turn waits until the tracer has reaped all its threads but the first. */
static struct watched *get_thread(void *context, size_t number)
{
	struct ptrace_state *self = context;
	struct watched *thread = &self->list.threads[number];
	bool has_room = self->sample_count + 2 <= SAMPLES_MAX; /* For it, and for a guard. */

	return has_room && thread->active && thread->pid != getpid() &&
			       !is_stopping_later_thread(self, thread->pid) &&
			       !is_young(self, thread)
		       ? thread
		       : NULL;
}

static void update_list(struct ptrace_state *self)
{
	const struct scope *scope = worker_scope(self->worker);
	uint64_t began_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID);
	uint64_t rest = !scope->target				? LISTING_REST_FOR_HOST
			: schedule_is_in_burst(&self->schedule) ? LISTING_REST_IN_BURST
								: LISTING_REST_FOR_TARGET;

	if (self->list.count == 0) /* Only the second listing tells which threads run. */
		rest = 0;
	thread_list_update(&self->list, scope);

	uint64_t rest_ns = rest * (clock_ns(CLOCK_THREAD_CPUTIME_ID) - began_ns);

	self->list_due_ns = clock_ns(CLOCK_MONOTONIC) + MAX(rest_ns, LISTING_PERIOD_NS);
}

/* Returns when the next round is due. */
static uint64_t run_round(struct ptrace_state *self)
{
	uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);

	if (began_ns >= self->list_due_ns)
		update_list(self);

	struct round_threads threads = { self->list.count, get_thread, stop_thread, self };
	uint64_t pause_ns = schedule_run_round(&self->schedule, &threads, began_ns);

	/* However long the round took, the threads get some time to themselves. */
	return MAX(began_ns + pause_ns, clock_ns(CLOCK_MONOTONIC) + pause_ns / 2);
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
		if (waited_ns > TRANSFER_PATIENCE_NS && !abandoned) {
			abandoned = true;
			for (size_t i = 0; i < self->sample_count; i++)
				stop_abandon(&self->samples[i].stop);
		}
	}
}

static void trace(struct worker *worker, void *state)
{
	struct ptrace_state *self = state;
	uint64_t wait_ns = 0, round_due_ns = 0;

	prctl(PR_SET_TIMERSLACK, 1); /* A stopped thread waits for this one's naps. */
	while (worker_sleep(worker, wait_ns)) {
		/* The sampler gives the periods just after it has opened the back end. */
		if (self->schedule.cpu_count == 0)
			round_due_ns = clock_ns(CLOCK_MONOTONIC) + LISTING_PERIOD_NS;
		else if (time_until(round_due_ns) == 0)
			round_due_ns = run_round(self);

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

	self->schedule.for_command = setup->scope->target != 0;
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

	schedule_set_period(&self->schedule, cpu, period_ns);
	return 0;
}

static void want_stacks(void *state, const struct stack_wishes *wishes)
{
	struct ptrace_state *self = state;

	worker_want_stacks(self->worker, wishes);
}

static void want_gap(void *state, const struct task_identity *task)
{
	struct ptrace_state *self = state;

	worker_want_gap(self->worker, task->tid);
}

static bool takes_gaps(const void *state, struct problem *problem)
{
	const struct ptrace_state *self = state;

	if (!self->has_cpu_times)
		problem_set_remedy(problem, 0, "use a kernel with CONFIG_SCHED_INFO",
				   "this kernel does not tell how long a thread has run");
	return self->has_cpu_times;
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
	.capture_cost_ns = PTRACE_CAPTURE_COST_NS,
	.open = open_backend,
	.set_period = set_period,
	.want_stacks = want_stacks,
	.want_gap = want_gap,
	.takes_gaps = takes_gaps,
	.drain = drain,
	.check_cpu = check_cpu,
	.close = close_backend,
};
