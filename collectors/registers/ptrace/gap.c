#include "collectors/registers/ptrace/gap.h"

#include "collectors/registers/ptrace/thread_list.h"

#include <vecmond/deadline.h>

#include <string.h>
#include <sys/timerfd.h>

/* Longer than a timer's gaps, since what a stop costs varies by 10 µs in a virtual machine. They
 * differ for the reason that gap_length_ns() gives. */
static const uint64_t waits_ns[REPLAY_SAMPLES - 1] = { 90 * NS_PER_US, 150 * NS_PER_US };

/* A thread that had to wait for its CPU runs for less, and one that kept the tracer waiting runs
 * for more. A gap outside these shares of the wait is too inexact, or too costly to replay. */
#define RAN_SHARE_MIN 0.5
#define RAN_SHARE_MAX 2.0
#define GAP_RATIO_MIN 1.25

#define STOP_PATIENCE_NS (2 * NS_PER_MS)
#define POLL_NS (20 * NS_PER_US)
#define TIMER_DELAY_NS (30 * NS_PER_US)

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

static enum stop_state await_stop(struct stop *stop)
{
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + STOP_PATIENCE_NS;
	enum stop_state state;

	while ((state = stop_advance(stop)) == STOP_PENDING && !stop->transferring &&
	       time_until(end_ns) > 0)
		nap(POLL_NS);
	return state;
}

/* Lets the thread run for about wait_ns. With 0 it stops again before its next instruction. Sets
 * *ret_ns to the CPU time that it was charged. */
static enum stop_state run_for(struct stop *stop, uint64_t wait_ns, uint64_t *ret_ns)
{
	const struct watched thread = { .pid = stop->pid, .tid = stop->tid };
	uint64_t before_ns = watched_cpu_time_ns(&thread);

	if (wait_ns == 0)
		stop_ask_again(stop);
	stop_let_run(stop);
	if (wait_ns > 0) {
		nap(wait_ns);
		stop_ask_again(stop);
	}

	enum stop_state state = await_stop(stop);

	*ret_ns = watched_cpu_time_ns(&thread) - before_ns;
	return state;
}

/* False if the thread is in a system call. */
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

enum stop_state gap_take(struct gap_taker *taker, const struct native *native, struct stop *stop,
			 const struct capture *capture)
{
	struct gap_samples *samples = &taker->samples;
	uint64_t began_ns = clock_ns(CLOCK_MONOTONIC), ran_ns = 0, stop_ns, charged_ns;
	uint64_t interrupt_ns = interrupt_costs_add(&taker->interrupts, measure_interrupt());
	enum stop_state state = run_for(stop, 0, &stop_ns);
	uint64_t overhead_ns = stop_ns + interrupt_ns;

	taker->complete = false;
	if (state != STOP_READY || !read_sample(native, &capture->task, &samples->samples[0]))
		return state;
	for (size_t i = 1; i < REPLAY_SAMPLES; i++) {
		state = run_for(stop, waits_ns[i - 1], &charged_ns);
		if (state != STOP_READY || !is_usable(charged_ns, overhead_ns, waits_ns[i - 1]) ||
		    !read_sample(native, &capture->task, &samples->samples[i]))
			return state;
		samples->samples[i].state.ran_ns = charged_ns - overhead_ns;
		ran_ns += charged_ns - overhead_ns;
	}

	uint64_t elapsed_ns = clock_ns(CLOCK_MONOTONIC) - began_ns;

	samples->task = capture->task;
	samples->cpu = capture->cpu;
	samples->time_ns = began_ns;
	samples->cost_ns = elapsed_ns - MIN(ran_ns, elapsed_ns);
	samples->location = (struct code_location){ .address = samples->samples[1].state.address };
	taker->complete = gaps_differ(samples);
	return state;
}
