#include "collectors/registers/ptrace/gap.h"

#include "collectors/registers/ptrace/thread_list.h"

#include <vecmond/deadline.h>

#include <string.h>
#include <sys/timerfd.h>

/* Longer than a timer's, since what a stop costs varies by 10 µs in a virtual machine. */
#define FIRST_GAP_NS (80 * NS_PER_US)

/* A thread that had to wait for its CPU finds the caches cold, and can run at a quarter of its
 * usual rate. So it first runs for a while, and from then on a try is given up if the thread spends
 * more than a moment off its CPU. */
#define WARM_UP_NS (1500 * NS_PER_US)
#define OFF_CPU_MAX_NS (250 * NS_PER_US)

/* A gap outside these shares of the wait is too inexact, or too costly to replay. */
#define RAN_SHARE_MIN 0.5
#define RAN_SHARE_MAX 2.0
#define GAP_RATIO_MIN 1.15

#define POLL_NS (20 * NS_PER_US)
#define TIMER_DELAY_NS (30 * NS_PER_US)

struct gap_try {
	struct stop *stop;
	enum stop_state state;
	uint64_t stopped_ns; /* When the thread was last found stopped. */
	uint64_t charged_ns; /* All the CPU time that it has had in this try. */
};

static void nap(uint64_t time_ns)
{
	struct timespec time = timespec_of(time_ns);

	nanosleep(&time, NULL);
}

/* Reads the clock while a timer goes off. Its interrupt is the longest jump. 0 if that fails. */
static uint64_t measure_interrupt(void)
{
	CLEANUP(closep) int timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC);
	struct itimerspec when = { .it_value = timespec_of(TIMER_DELAY_NS) };
	uint64_t longest_ns = 0;

	if (timer < 0 || timerfd_settime(timer, 0, &when, NULL) < 0)
		return 0;

	uint64_t last_ns = clock_ns(CLOCK_MONOTONIC), end_ns = last_ns + 2 * TIMER_DELAY_NS;

	while (last_ns < end_ns) {
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);

		longest_ns = MAX(longest_ns, now_ns - last_ns);
		last_ns = now_ns;
	}
	return longest_ns < 2 * TIMER_DELAY_NS ? longest_ns : 0;
}

/* Returns whether the thread has stopped. If it was slow to, the stop is left pending. */
static bool await_stop(struct gap_try *attempt)
{
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + OFF_CPU_MAX_NS;

	while ((attempt->state = stop_advance(attempt->stop)) == STOP_PENDING &&
	       !attempt->stop->transferring && time_until(end_ns) > 0)
		nap(POLL_NS);
	return attempt->state == STOP_READY;
}

/* Lets the thread run for about wait_ns. With 0 it stops again before its next instruction.
 * Returns the CPU time that it was charged, or 0 if the try is spoilt. */
static uint64_t run_for(struct gap_try *attempt, uint64_t wait_ns)
{
	struct stop *stop = attempt->stop;
	const struct watched thread = { .pid = stop->pid, .tid = stop->tid };
	uint64_t before_ns = watched_cpu_time_ns(&thread), began_ns = attempt->stopped_ns;

	if (wait_ns == 0)
		stop_ask_again(stop);
	stop_let_run(stop);
	if (wait_ns > 0) {
		nap(wait_ns);
		stop_ask_again(stop);
	}
	if (!await_stop(attempt))
		return 0;

	uint64_t charged_ns = watched_cpu_time_ns(&thread) - before_ns;

	attempt->stopped_ns = clock_ns(CLOCK_MONOTONIC);
	attempt->charged_ns += charged_ns;
	return attempt->stopped_ns - began_ns <= charged_ns + OFF_CPU_MAX_NS ? charged_ns : 0;
}

/* False if the thread is in a system call. It must then not be let run before stop_end(). */
static bool read_sample(const struct native *native, const struct task_identity *task,
			struct gap_sample *ret)
{
	struct capture capture = { .task = *task };
	struct general_registers general;

	if (native_read_stopped(native, &capture, &ret->registers) < 0 || capture.in_kernel ||
	    native_read_general((pid_t)task->tid, &general) < 0)
		return false;

	uint64_t start = general.stack_pointer - REPLAY_RED_ZONE_BYTES;
	struct iovec local = { ret->stack, sizeof(ret->stack) };
	struct iovec remote = { (void *)(uintptr_t)start, sizeof(ret->stack) };
	ssize_t copied = process_vm_readv((pid_t)task->tid, &local, 1, &remote, 1, 0);

	ret->has_registers = true;
	ret->state = (struct replay_sample){ .address = general.address,
					     .flags = general.flags,
					     .thread_pointer = general.thread_pointer,
					     .stack_start = start,
					     .stack_size = (uint32_t)MAX(copied, 0) };
	memcpy(ret->state.general, general.dwarf, sizeof(ret->state.general));
	return true;
}

static bool is_usable(uint64_t charged_ns, uint64_t overhead_ns, uint64_t wait_ns)
{
	double share = ((double)charged_ns - (double)overhead_ns) / (double)wait_ns;

	return share >= RAN_SHARE_MIN && share <= RAN_SHARE_MAX;
}

static bool gaps_differ(const struct gap_samples *samples)
{
	double first = (double)samples->samples[1].state.ran_ns;
	double second = (double)samples->samples[2].state.ran_ns;

	return MAX(first, second) >= GAP_RATIO_MIN * MIN(first, second);
}

static bool take_samples(struct gap_taker *taker, const struct native *native,
			 struct gap_try *attempt)
{
	struct gap_samples *samples = &taker->samples;
	bool knows_interrupt = taker->interrupts.count >= ARRAY_LEN(taker->interrupts.latest_ns);
	uint64_t interrupt_ns =
		interrupt_costs_add(&taker->interrupts, knows_interrupt ? 0 : measure_interrupt());
	struct gap_plan plan = gap_plan_make(FIRST_GAP_NS, interrupt_ns, &taker->seed);

	attempt->stopped_ns = clock_ns(CLOCK_MONOTONIC);
	if (run_for(attempt, WARM_UP_NS) == 0 ||
	    !read_sample(native, &samples->task, &samples->samples[0]))
		return false;

	uint64_t stop_cost_ns = run_for(attempt, 0), overhead_ns = stop_cost_ns + interrupt_ns;

	if (stop_cost_ns == 0)
		return false;
	samples->time_ns = attempt->stopped_ns;
	for (size_t i = 1; i < REPLAY_SAMPLES; i++) {
		uint64_t charged_ns = run_for(attempt, plan.running_ns[i - 1]);

		if (!is_usable(charged_ns, overhead_ns, plan.running_ns[i - 1]) ||
		    !read_sample(native, &samples->task, &samples->samples[i]))
			return false;
		samples->samples[i].state.ran_ns = charged_ns - overhead_ns;
	}
	return gaps_differ(samples);
}

enum stop_state gap_take(struct gap_taker *taker, const struct native *native, struct stop *stop,
			 const struct capture *capture)
{
	struct gap_samples *samples = &taker->samples;
	struct gap_try attempt = { .stop = stop, .state = STOP_READY };
	uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);

	samples->task = capture->task;
	samples->cpu = capture->cpu;
	taker->complete = take_samples(taker, native, &attempt);

	uint64_t elapsed_ns = clock_ns(CLOCK_MONOTONIC) - began_ns;

	samples->cost_ns = elapsed_ns - MIN(attempt.charged_ns, elapsed_ns);
	samples->location = (struct code_location){ .address = samples->samples[1].state.address };
	return attempt.state;
}
