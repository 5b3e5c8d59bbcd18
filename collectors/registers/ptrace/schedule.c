#include "collectors/registers/ptrace/schedule.h"

#include <vecmond/sampler.h>

#define PERIOD_MAX_NS (100 * NS_PER_MS)	     /* So that a burst begins soon. */
#define BURST_PERIOD_MAX_NS (10 * NS_PER_MS) /* A shorter period is that of a burst. */
#define LEAST_PROGRESS_NS (50 * NS_PER_US)

void schedule_set_period(struct schedule *schedule, unsigned cpu, uint64_t period_ns)
{
	schedule->periods_ns[cpu] = period_ns;
	schedule->cpu_count = MAX(schedule->cpu_count, cpu + 1);
}

uint64_t schedule_period_ns(const struct schedule *schedule)
{
	uint64_t shortest_ns = PERIOD_MAX_NS;

	for (unsigned cpu = 0; cpu < schedule->cpu_count; cpu++) {
		uint64_t period_ns = schedule->periods_ns[cpu];

		if (period_ns > 0)
			shortest_ns = MIN(shortest_ns, period_ns);
	}
	return shortest_ns;
}

bool schedule_is_in_burst(const struct schedule *schedule)
{
	return schedule_period_ns(schedule) < BURST_PERIOD_MAX_NS;
}

uint64_t schedule_weigh_capture(struct schedule *schedule, struct watched *thread, unsigned cpu)
{
	uint64_t used_ns = watched_cpu_time_ns(thread);
	bool is_known = used_ns != 0 && used_ns >= thread->sampled_ns;
	uint64_t weight_ns =
		is_known ? used_ns - thread->sampled_ns : schedule->periods_ns[cpu % CPUS_MAX];

	if (weight_ns < LEAST_PROGRESS_NS)
		return 0;
	thread->sampled_ns = used_ns;
	schedule->load.sampled_ns += weight_ns;
	return weight_ns;
}

/* Whether the thread runs on a CPU that is due. If so, that CPU's next period begins. */
static bool claim(struct schedule *schedule, struct watched *thread, uint64_t now_ns,
		  struct task_status *ret)
{
	if (watched_is_spared(thread) || task_read_status(thread->pid, thread->tid, ret) < 0 ||
	    !ret->runnable || ret->cpu >= CPUS_MAX || now_ns < schedule->due_ns[ret->cpu])
		return false;

	uint64_t period_ns = schedule->periods_ns[ret->cpu];

	/* No later capture must stand for time on a CPU that is not sampled. */
	if (period_ns == 0) {
		thread->sampled_ns = watched_cpu_time_ns(thread);
		return false;
	}
	/* An eighth early, so that a round that comes a little soon is not wasted. */
	schedule->due_ns[ret->cpu] = now_ns + period_ns - period_ns / 8;
	return true;
}

static uint64_t pause_ns(const struct schedule *schedule)
{
	uint64_t period_ns = schedule_period_ns(schedule);

	if (schedule_is_in_burst(schedule))
		return schedule->one_at_a_time ? period_ns / schedule->cpu_count : period_ns;
	if (schedule->for_command)
		period_ns = MAX(period_ns, NS_PER_S / COMMAND_STOP_RATE_HZ);
	return schedule->load.fills_cpus ? FULL_CPUS_STRETCH * period_ns : period_ns;
}

uint64_t schedule_run_round(struct schedule *schedule, const struct round_threads *threads,
			    uint64_t now_ns)
{
	bool stops_one = schedule->one_at_a_time ||
			 (schedule->for_command && !schedule_is_in_burst(schedule));
	size_t first = schedule->turn, stopped = 0;

	for (size_t i = 0; i < threads->count && !(stops_one && stopped > 0); i++) {
		size_t number = (first + i) % threads->count;
		struct watched *thread = threads->get(threads->context, number);
		struct task_status status;

		if (!thread || !claim(schedule, thread, now_ns, &status))
			continue;
		if (stopped++ == 0)
			schedule->turn = number + 1;
		threads->stop(threads->context, number, &status);
	}
	if (schedule->for_command)
		command_load_review(&schedule->load, now_ns);
	return pause_ns(schedule);
}
