#include "collectors/registers/bpf/ticker.h"

#include "collectors/registers/bpf/gap_timer.h"
#include "collectors/registers/perf/event.h"

#include <vecmond/deadline.h>
#include <vecmond/host.h>
#include <vecmond/thread.h>

#include <bpf/bpf.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <poll.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#define UNANSWERED_MAX_NS (20 * NS_PER_S)

struct ticker {
	unsigned cpu;
	volatile struct meter *meter;
	int grab_fd;
	int timer_fd;
	int stop_fd;
	void *timer_ring; /* Never read: an event wakes its pollers only if it has one. */

	struct gap_timer *gap_timer;

	pthread_t thread;
	bool running;
	atomic_bool displaced; /* The kernel has moved the thread off its CPU. */

	uint64_t epoch_ns;
	_Atomic uint64_t out_of_step_ns; /* The period, until the timer is in step. */
	_Atomic uint64_t restarted_ns;
	struct tick_losses reported;
	uint64_t checked_tick_ns;
	uint64_t checked_enabled_ns;
};

static size_t timer_ring_bytes(void)
{
	return 2 * sysconf(_SC_PAGESIZE);
}

static int open_timer(const struct host *host, pid_t pid, int cpu, uint64_t period_ns,
		      struct problem *problem)
{
	struct perf_event_attr attr = {
		.size = sizeof(attr),
		.type = PERF_TYPE_SOFTWARE,
		.config = PERF_COUNT_SW_CPU_CLOCK,
		.sample_period = period_ns,
		.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED,
		.wakeup_events = 1,
		.disabled = 1,
	};
	int fd = syscall(SYS_perf_event_open, &attr, pid, cpu, -1, PERF_FLAG_FD_CLOEXEC);

	return fd < 0 ? host_explain_perf_error(host, -errno, "the sampling timer", problem) : fd;
}

/* An event on this very thread touches no CPU that the settings leave out. */
int ticker_probe(const struct host *host, struct problem *problem)
{
	CLEANUP(closep) int fd = open_timer(host, 0, -1, NS_PER_S, problem);

	return MIN(fd, 0);
}

/* Setting a period restarts the timer, which skips the time since its last tick. */
static int restart_timer(struct ticker *ticker, uint64_t period_ns, uint64_t old_period_ns)
{
	volatile struct meter *meter = ticker->meter;

	if (ioctl(ticker->timer_fd, PERF_EVENT_IOC_PERIOD, &period_ns) < 0)
		return -errno;

	uint64_t last_ns = meter->last_tick_ns, now_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t restarted_ns = atomic_exchange(&ticker->restarted_ns, now_ns);

	last_ns = MIN(MAX(last_ns, restarted_ns), now_ns);
	__atomic_add_fetch(&meter->cut_short_ns, MIN(now_ns - last_ns, old_period_ns),
			   __ATOMIC_RELAXED);
	return 0;
}

/* CPUs with the same period tick together. Ranks that wait for each other then lose one pause
 * between them and not one each, and a pool's workers are caught in the same call as its caller.
 * A timer has no phase to set, so it is restarted at a whole number of periods from the epoch. */
static int await_tick(struct ticker *ticker, struct pollfd fds[static 2])
{
	for (uint64_t period_ns; (period_ns = ticker->out_of_step_ns);) {
		uint64_t wait_ns =
			period_ns - (clock_ns(CLOCK_MONOTONIC) - ticker->epoch_ns) % period_ns;
		struct timespec wait = timespec_of(wait_ns);

		int ready = ppoll(fds, 2, &wait, NULL);
		if (ready != 0)
			return ready;
		if (atomic_compare_exchange_strong(&ticker->out_of_step_ns, &period_ns, 0))
			restart_timer(ticker, period_ns, period_ns);
	}
	return poll(fds, 2, -1);
}

static void *answer_ticks(void *argument)
{
	struct ticker *ticker = argument;
	struct pollfd fds[] = { { ticker->timer_fd, POLLIN, 0 }, { ticker->stop_fd, POLLIN, 0 } };

	/* Anything but a tick ends the loop, as the thread must never spin at its priority. */
	while (await_tick(ticker, fds) > 0 && fds[0].revents == POLLIN && !fds[1].revents &&
	       sched_getcpu() == (int)ticker->cpu) {
		LIBBPF_OPTS(bpf_test_run_opts, options);

		bpf_prog_test_run_opts(ticker->grab_fd, &options);
		if (options.retval != GAP_TIMER_AS_IS)
			gap_timer_switch(ticker->gap_timer, options.retval == GAP_TIMER_ON);
	}
	gap_timer_switch(ticker->gap_timer, false);
	ticker->displaced = true;
	poll(&fds[1], 1, -1); /* thread_stop() needs it alive. */
	return NULL;
}

static void *answer_ticks_without_priority(void *argument)
{
	thread_shorten_slice();
	return answer_ticks(argument);
}

static int start_thread(struct ticker *ticker, bool realtime_tasks, struct problem *problem)
{
	/* Only a thread that outranks a task can make the kernel save that task's registers. */
	struct thread_options options = {
		.name = "vecmond-grab",
		.cpu = (int)ticker->cpu,
		.realtime_priority = realtime_tasks ? sched_get_priority_max(SCHED_FIFO) : 1,
	};

	int r = thread_start(&options, answer_ticks, ticker, &ticker->thread);
	if (r == -EPERM) {
		problem_set_remedy(
			problem, 0, "grant CAP_SYS_NICE and allow SCHED_FIFO",
			"without real-time priority, more captures miss their registers");
		options.realtime_priority = 0;
		r = thread_start(&options, answer_ticks_without_priority, ticker, &ticker->thread);
	}
	if (r == -EINVAL)
		return problem_set_remedy(problem, r, "widen the cpuset, or set sampler.cpus",
					  "CPU %u is outside vecmond's cpuset", ticker->cpu);
	if (r < 0)
		return problem_set(problem, r, "cannot start a thread for CPU %u: %s", ticker->cpu,
				   strerror(-r));
	ticker->running = true;
	return 0;
}

static int prepare_timer(struct ticker *ticker, int tick_fd)
{
	ticker->stop_fd = eventfd(0, EFD_CLOEXEC);
	if (ticker->stop_fd < 0)
		return -errno;

	/* A read-only ring overwrites itself, and is not inherited. */
	int r = event_map(ticker->timer_fd, timer_ring_bytes(), PROT_READ, &ticker->timer_ring);
	if (r < 0)
		return r;
	return ioctl(ticker->timer_fd, PERF_EVENT_IOC_SET_BPF, tick_fd) < 0 ? -errno : 0;
}

int ticker_start(const struct backend_setup *setup, const struct programs *programs, unsigned cpu,
		 uint64_t period_ns, struct problem *problem, struct ticker **ret)
{
	CLEANUP(ticker_freep) struct ticker *ticker = calloc(1, sizeof(*ticker));
	if (!ticker)
		return problem_set(problem, -ENOMEM, "out of memory");

	ticker->cpu = cpu;
	ticker->meter = &programs->meters[cpu];
	ticker->grab_fd = programs->grab_fd;
	ticker->epoch_ns = programs->loaded_ns;
	ticker->stop_fd = -1;
	ticker->timer_fd = open_timer(setup->host, -1, (int)cpu, period_ns, problem);
	if (ticker->timer_fd < 0)
		return ticker->timer_fd;

	int r = prepare_timer(ticker, programs->tick_fd);
	if (r == 0)
		r = gap_timer_new(programs, cpu, ticker->timer_fd, &ticker->gap_timer);
	if (r < 0)
		return host_explain_perf_error(setup->host, r, "the sampling timer", problem);
	r = start_thread(ticker, setup->scope->realtime_tasks, problem);
	if (r < 0)
		return r;

	*ticker->meter = (struct meter){ .period_ns = period_ns };
	if (ioctl(ticker->timer_fd, PERF_EVENT_IOC_ENABLE, 0) < 0)
		return host_explain_perf_error(setup->host, -errno, "the sampling timer", problem);

	ticker->restarted_ns = clock_ns(CLOCK_MONOTONIC);
	ticker->out_of_step_ns = period_ns;
	*ret = MOVE(ticker);
	return 0;
}

int ticker_set_period(struct ticker *ticker, uint64_t period_ns)
{
	volatile struct meter *meter = ticker->meter;
	uint64_t old_period_ns = meter->period_ns;

	/* First, so that a restart by the thread cannot leave the old period in force. */
	ticker->out_of_step_ns = period_ns;
	meter->period_ns = period_ns;

	int r = restart_timer(ticker, period_ns, old_period_ns);
	if (r < 0)
		ticker->out_of_step_ns = meter->period_ns = old_period_ns;
	return r;
}

/* Asking the timer interrupts its CPU, so that is done only when no tick has come. */
static bool timer_alive(struct ticker *ticker)
{
	uint64_t tick_ns = ticker->meter->last_tick_ns;

	return TAKE(ticker->checked_tick_ns, tick_ns) != tick_ns ||
	       event_is_running(ticker->timer_fd, &ticker->checked_enabled_ns);
}

bool ticker_check(struct ticker *ticker, struct tick_losses *ret)
{
	struct tick_losses total = { ticker->meter->unobserved_ns, ticker->meter->overruns };

	ret->unobserved_ns = total.unobserved_ns - ticker->reported.unobserved_ns;
	ret->overruns = total.overruns - ticker->reported.overruns;
	ticker->reported = total;
	return !ticker->displaced && timer_alive(ticker);
}

struct gap_plan ticker_gap_plan(const struct ticker *ticker)
{
	return gap_timer_plan(ticker->gap_timer);
}

bool ticker_responsive(const struct ticker *ticker)
{
	return ticker->meter->unanswered_ns < UNANSWERED_MAX_NS;
}

void ticker_free(struct ticker *ticker)
{
	if (!ticker)
		return;
	if (ticker->running) {
		/* A child between fork and exec would keep the timer running past close(). */
		ioctl(ticker->timer_fd, PERF_EVENT_IOC_DISABLE, 0);
		thread_stop(ticker->thread, ticker->stop_fd);
	}
	if (ticker->timer_ring)
		munmap(ticker->timer_ring, timer_ring_bytes());
	gap_timer_free(ticker->gap_timer);
	closep(&ticker->timer_fd);
	closep(&ticker->stop_fd);
	free(ticker);
}
