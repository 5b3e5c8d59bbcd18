/* The sampler's core, on a made-up host and a back end that only takes notes. */
#include "tests/unit/unit.h"

#include "collectors/registers/backend.h"

#include <vecmond/host.h>

#include <errno.h>

#define CPUS 4

static struct rig {
	struct host *host;
	struct sampler *sampler;
	struct sampler_settings settings;
	struct source_status instructions, registers;
	uint64_t now_ns;
	unsigned handled;

	int open_error, drain_error, cpu_errors[CPUS];
	unsigned opened, added[CPUS];
	uint64_t periods_ns[CPUS];
	size_t aims[CPUS];
	int task_cpu;
	bool dead[CPUS];
	struct tick_losses losses[CPUS];
	struct capture capture; /* Handed over by the next drain, if it has a weight. */
	enum miss miss;
} rig;

static int note_open(const struct backend_setup *setup, struct problem *problem, void **ret)
{
	(void)setup;
	*ret = NULL;
	rig.opened++;
	return rig.open_error ? problem_set(problem, rig.open_error, "not today") : 0;
}

static int note_period(void *state, unsigned cpu, uint64_t period_ns)
{
	(void)state;
	rig.periods_ns[cpu] = period_ns;
	return 0;
}

static int note_add(void *state, unsigned cpu, uint64_t period_ns, struct problem *problem)
{
	if (rig.cpu_errors[cpu])
		return problem_set(problem, rig.cpu_errors[cpu], "CPU %u is taken", cpu);
	rig.added[cpu]++;
	rig.dead[cpu] = false;
	return note_period(state, cpu, period_ns);
}

static void note_remove(void *state, unsigned cpu)
{
	note_period(state, cpu, 0);
}

static void note_aim(void *state, unsigned cpu, const uint64_t aims[], size_t count,
		     uint64_t others_ns)
{
	(void)state;
	(void)aims;
	ck_assert_uint_eq(others_ns, count > 0 ? NS_PER_S / 10 : 0);
	rig.aims[cpu] = count;
}

static int locate(void *state, uint64_t task_handle, uint32_t tid)
{
	(void)state;
	(void)task_handle;
	(void)tid;
	return rig.task_cpu;
}

static int note_drain(void *state, uint64_t now_ns, capture_sink *sink, void *context,
		      struct problem *problem)
{
	(void)state;
	(void)now_ns;
	if (rig.capture.weight_ns)
		sink(context, &rig.capture, rig.miss);
	rig.capture.weight_ns = 0;
	return problem_set(problem, TAKE(rig.drain_error, 0), "it broke");
}

static bool note_check(void *state, unsigned cpu, struct tick_losses *ret)
{
	(void)state;
	*ret = TAKE(rig.losses[cpu], (struct tick_losses){ 0 });
	return !rig.dead[cpu];
}

static struct register_backend backend = {
	.name = "notes",
	.capture_cost_ns = 50 * NS_PER_US,
	.open = note_open,
	.add_cpu = note_add,
	.remove_cpu = note_remove,
	.set_period = note_period,
	.aim = note_aim,
	.locate = locate,
	.drain = note_drain,
	.check_cpu = note_check,
	.close = free,
};

static void count_capture(void *context, const struct capture *capture)
{
	(void)context;
	(void)capture;
	rig.handled++;
}

static void set_busy_seconds(unsigned seconds)
{
	char text[256];

	snprintf(text, sizeof(text),
		 "cpu  9 9 9 9\ncpu0 %1$u00 0 0 %1$u0\ncpu1 %1$u00 0 %1$u00 %1$u77 %1$u5 0 0 "
		 "%1$u1\nintr 1\n",
		 seconds);
	unit_write("proc/stat", text);
}

static uint64_t step(uint64_t time_ns)
{
	uint64_t wait_ns = sampler_drain(rig.sampler, rig.now_ns += time_ns);

	host_refresh(rig.host);
	sampler_maintain(rig.sampler, rig.now_ns);
	sampler_status(rig.sampler, &rig.instructions, &rig.registers);
	return wait_ns;
}

static void configure(void)
{
	sampler_configure(rig.sampler, &rig.settings);
	rig.now_ns = MAX(rig.now_ns, clock_ns(CLOCK_MONOTONIC));
	step(0);
}

static void start(const char *online)
{
	unit_write("sys/devices/system/cpu/online", online);
	set_busy_seconds(10);
	ck_assert_int_eq(host_new(unit_folder(), &rig.host), 0);

	struct sampler_options options = { .host = rig.host,
					   .backend = &backend,
					   .handler = count_capture };

	ck_assert_int_eq(sampler_new(&options, &rig.sampler), 0);
	rig.settings = (struct sampler_settings){ .enabled = true,
						  .cpus.automatic = true,
						  .rate_hz = 10,
						  .burst_rate_hz = 200,
						  .budget = 0.005 };
	configure();
}

static const struct sampler_totals *totals(unsigned cpu)
{
	return sampler_totals(rig.sampler, cpu);
}

START_TEST(isolated_cpu_is_left_alone_and_its_busy_time_is_unobserved)
{
	unit_write("sys/devices/system/cpu/isolated", "1\n");
	start("0-1\n");
	set_busy_seconds(13);
	step(NS_PER_S);
	ck_assert(rig.added[0] == 1 && rig.added[1] == 0 && !totals(1)->sampled);
	ck_assert_uint_eq(totals(0)->unobserved_ns, 0);
	ck_assert_uint_eq(totals(1)->unobserved_ns, 6 * NS_PER_S);
}
END_TEST

START_TEST(busy_time_beyond_the_captures_is_unobserved_for_a_back_end_that_sees_no_more)
{
	backend.sees_only_captures = true;
	start("0-1\n");
	rig.capture = (struct capture){ .cpu = 0, .weight_ns = NS_PER_S, .in_kernel = true };
	set_busy_seconds(13);
	step(NS_PER_S);
	ck_assert_uint_eq(totals(0)->unobserved_ns, 2 * NS_PER_S);
}
END_TEST

START_TEST(cpus_that_come_and_go_are_followed_and_keep_their_totals)
{
	start("0-1\n");
	ck_assert_ptr_null(totals(3));
	rig.losses[1] = (struct tick_losses){ .unobserved_ns = 5, .overruns = 2 };
	unit_write("sys/devices/system/cpu/online", "0,3\n");
	step(NS_PER_S);
	ck_assert(rig.periods_ns[1] == 0 && rig.periods_ns[3] == NS_PER_S / 10);
	ck_assert(totals(1)->unobserved_ns == 5 && totals(1)->misses[MISS_OVERRUN] == 2);
	ck_assert_ptr_null(totals(2));

	rig.dead[3] = true;
	step(NS_PER_S);
	ck_assert(rig.added[3] == 2 && rig.added[0] == 1 && totals(3)->sampled);
}
END_TEST

START_TEST(back_end_that_fails_is_explained_and_retried_ever_more_slowly)
{
	rig.open_error = -EPERM;
	start("0\n");
	ck_assert(!rig.registers.up && !rig.instructions.up);
	ck_assert_str_eq(rig.registers.problem.reason, "notes: not today");
	for (int i = 0; i < 120; i++)
		step(NS_PER_S);
	ck_assert(rig.opened > 3 && rig.opened < 10);

	rig.open_error = 0;
	step(64 * NS_PER_S);
	ck_assert(rig.registers.up && rig.instructions.up);
	ck_assert_str_eq(rig.registers.problem.reason, "");

	rig.drain_error = -EBADMSG;
	step(NS_PER_S);
	ck_assert(!rig.registers.up && rig.periods_ns[0] == 0);
	ck_assert_str_has(rig.registers.problem.reason, "it broke");
}
END_TEST

START_TEST(one_cpu_that_fails_is_named_and_retried)
{
	rig.cpu_errors[1] = -EINVAL;
	start("0-1\n");
	ck_assert(rig.registers.up);
	ck_assert_str_eq(rig.registers.problem.reason, "CPU 1 is taken");
	rig.cpu_errors[1] = 0;
	step(NS_PER_S);
	ck_assert(totals(1)->sampled);
	ck_assert_str_eq(rig.registers.problem.reason, "");
}
END_TEST

START_TEST(burst_speeds_up_one_cpu_and_the_drains_until_it_ends)
{
	start("0-1\n");
	ck_assert_uint_eq(step(0), NS_PER_S);
	sampler_burst(rig.sampler, 1, rig.now_ns);
	ck_assert(rig.periods_ns[0] == NS_PER_S / 10 && rig.periods_ns[1] == NS_PER_S / 200);
	ck_assert_uint_eq(step(100 * NS_PER_MS), 100 * NS_PER_MS);

	rig.capture = (struct capture){ .cpu = 1, .weight_ns = 1 };
	rig.miss = MISS_RAN_ON;
	ck_assert_uint_eq(step(NS_PER_S), NS_PER_S);
	ck_assert(rig.periods_ns[1] == NS_PER_S / 10 && totals(1)->bursts == 1);
	ck_assert(rig.handled == 1 && totals(1)->misses[MISS_RAN_ON] == 1);
	ck_assert_uint_gt(totals(1)->cost_ns, totals(0)->cost_ns);
}
END_TEST

START_TEST(aimed_burst_moves_with_its_suspect_and_ends_by_itself)
{
	start("0-1\n");
	sampler_follow(rig.sampler, &(struct capture){ .task.tid = 5 }, REACH_THREAD, rig.now_ns);
	ck_assert(rig.aims[0] == 1 && rig.periods_ns[0] == NS_PER_S / 200 && rig.aims[1] == 0);

	rig.task_cpu = 1;
	step(100 * NS_PER_MS);
	step(100 * NS_PER_MS);
	ck_assert(rig.aims[0] == 0 && rig.periods_ns[0] == NS_PER_S / 10);
	ck_assert(rig.aims[1] == 1 && rig.periods_ns[1] == NS_PER_S / 200);

	for (int i = 0; i < 25; i++)
		step(100 * NS_PER_MS);
	ck_assert(rig.aims[1] == 0 && rig.periods_ns[1] == NS_PER_S / 10 && step(0) == NS_PER_S);
}
END_TEST

START_TEST(suspect_that_is_never_decided_stays_within_the_budget)
{
	uint64_t bursting_ns = 0;

	start("0\n");
	for (uint64_t end_ns = rig.now_ns + 60 * NS_PER_S, wait_ns = 0; rig.now_ns < end_ns;) {
		sampler_follow(rig.sampler, &(struct capture){ 0 }, REACH_THREAD, rig.now_ns);
		wait_ns = step(wait_ns);
		bursting_ns += rig.aims[0] ? wait_ns : 0;
		ck_assert_uint_le(totals(0)->cost_ns, 300 * NS_PER_MS);
	}
	ck_assert_uint_gt(bursting_ns, 50 * NS_PER_S);
}
END_TEST

START_TEST(reload_reopens_the_back_end_only_when_it_must)
{
	start("0-1\n");
	rig.settings.budget = 0.0002;
	rig.settings.cpus = (struct cpu_choice){ .list.words = { 1 } };
	configure();
	ck_assert(rig.opened == 1 && rig.periods_ns[0] > NS_PER_S / 10 && rig.periods_ns[1] == 0);
	ck_assert_str_has(rig.registers.problem.remedy, "sampler.budget");

	rig.settings.realtime_tasks = true;
	configure();
	ck_assert_uint_eq(rig.opened, 2);

	rig.settings.enabled = false;
	configure();
	step(100 * NS_PER_S);
	ck_assert(!rig.registers.up && rig.periods_ns[0] == 0 && rig.opened == 2);
}
END_TEST

UNIT_SUITE("sampler", isolated_cpu_is_left_alone_and_its_busy_time_is_unobserved,
	   busy_time_beyond_the_captures_is_unobserved_for_a_back_end_that_sees_no_more,
	   cpus_that_come_and_go_are_followed_and_keep_their_totals,
	   back_end_that_fails_is_explained_and_retried_ever_more_slowly,
	   one_cpu_that_fails_is_named_and_retried,
	   burst_speeds_up_one_cpu_and_the_drains_until_it_ends,
	   aimed_burst_moves_with_its_suspect_and_ends_by_itself,
	   suspect_that_is_never_decided_stays_within_the_budget,
	   reload_reopens_the_back_end_only_when_it_must)
