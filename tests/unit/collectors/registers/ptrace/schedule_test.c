#include "collectors/registers/ptrace/schedule.h"

#include "tests/unit/unit.h"

#include <sched.h>

#define BASE_NS (27 * NS_PER_MS)
#define BURST_NS NS_PER_MS
#define THREADS 3

/* Each of the threads is this one, which is sure to be running when the schedule looks. */
static struct watched self;
static struct schedule schedule = { .for_command = true };
static unsigned stops[THREADS];
static uint64_t now_ns = NS_PER_S;

static struct watched *get_thread(void *context, size_t number)
{
	(void)context, (void)number;
	return &self;
}

static void stop_thread(void *context, size_t number, const struct task_status *status)
{
	(void)context, (void)status;
	stops[number]++;
}

static void start(uint64_t period_ns)
{
	cpu_set_t one;
	int cpu = sched_getcpu();

	CPU_ZERO(&one);
	CPU_SET(cpu, &one);
	ck_assert_int_eq(sched_setaffinity(0, sizeof(one), &one), 0);
	self = (struct watched){ .pid = getpid(), .tid = getpid() };
	schedule_set_period(&schedule, cpu, period_ns);
}

/* Runs rounds for this long while the command uses that share of its one CPU. Returns the stops. */
static unsigned run_for(uint64_t time_ns, double load)
{
	const struct round_threads threads = { THREADS, get_thread, stop_thread, NULL };

	memset(stops, 0, sizeof(stops));
	for (uint64_t end_ns = now_ns + time_ns; now_ns < end_ns;) {
		uint64_t pause_ns = schedule_run_round(&schedule, &threads, now_ns);

		schedule.load.sampled_ns += (uint64_t)(load * (double)pause_ns);
		now_ns += pause_ns;
	}
	return stops[0] + stops[1] + stops[2];
}

START_TEST(threads_that_share_a_cpu_take_turns)
{
	start(BASE_NS);
	ck_assert_uint_eq(run_for(30 * BASE_NS, 0), 30);
	for (size_t i = 0; i < THREADS; i++)
		ck_assert_uint_eq(stops[i], 10);
}
END_TEST

START_TEST(command_that_fills_its_cpus_is_stopped_a_quarter_as_often)
{
	start(BASE_NS);
	run_for(2 * NS_PER_S, 1);
	ck_assert_uint_eq(run_for(100 * BASE_NS, 1), 25);
	run_for(2 * NS_PER_S, 0.2);
	ck_assert_uint_eq(run_for(100 * BASE_NS, 0.2), 100);
}
END_TEST

START_TEST(burst_keeps_its_rate_on_full_cpus)
{
	start(BURST_NS);
	run_for(NS_PER_S, 1);
	ck_assert_uint_eq(run_for(100 * BURST_NS, 1), 100);
}
END_TEST

START_TEST(cpu_that_is_not_sampled_has_no_thread_stopped)
{
	start(0);
	ck_assert_uint_eq(run_for(NS_PER_S, 0), 0);
}
END_TEST

UNIT_SUITE("ptrace schedule", threads_that_share_a_cpu_take_turns,
	   command_that_fills_its_cpus_is_stopped_a_quarter_as_often,
	   burst_keeps_its_rate_on_full_cpus, cpu_that_is_not_sampled_has_no_thread_stopped)
