#include "tests/unit/collectors/counters/rig.h"

#include <vecmond/task_counters.h>

#include <pthread.h>
#include <sys/syscall.h>
#include <sys/wait.h>

static struct task_counters *new_counters(struct rig *rig, const struct perf_ops *ops,
					  const char *const names[], size_t count)
{
	struct task_counters *counters;
	struct problem problem = { 0 };

	ck_assert_msg(task_counters_new(rig->host, ops, &rig->settings, names, count, &problem,
					&counters) == 0,
		      "%s", problem.reason);
	return counters;
}

/* The counts stay valid for as long as the result. */
static struct task_counters *count_a_second(struct rig *rig, const char *const names[],
					    size_t count, size_t expected,
					    const struct task_count **ret)
{
	struct task_counters *counters =
		new_counters(rig, scripted_perf_ops(rig->perf), names, count);

	task_counters_attach(counters, INT32_MAX, true);
	ck_assert_uint_eq(task_counters_read(counters, ret), expected);
	return counters;
}

START_TEST(every_alias_selects_its_event_and_six_on_four_counters_are_scaled)
{
	static const char *const aliases[] = {
		"add", "multiply", "divide", "vec-empty-cycles", "vec-busy-cycles", "vec-operations"
	};
	static const char *const names[] = { "vec-adds",	"vec-muls",	    "vec-divs",
					     "vec-idle-cycles", "vec-stall-cycles", "vec-ops" };
	const struct task_count *counts;

	rig_x86("AuthenticAMD", 0x10, 4, "0");
	struct rig *rig =
		rig_new("config=0x4903 rate=1e9\nconfig=0x5203 rate=2e9\nconfig=0x6403 rate=3e9\n"
			"config=0x1 rate=4e9\nconfig=0xd7 rate=5e9\nconfig=0x7cb rate=6e9");
	struct task_counters *counters = count_a_second(rig, aliases, 6, 6, &counts);

	for (size_t i = 0; i < 6; i++) {
		ck_assert_str_eq(counts[i].event.name, names[i]);
		ck_assert_near(counts[i].value, (double)(i + 1) * 1e9);
		ck_assert_near(counts[i].coverage, 4.0 / 6);
	}
	task_counters_free(counters);
	rig_free(rig);
}
END_TEST

START_TEST(each_event_is_counted_or_has_a_reason)
{
	static const char *const names[] = { "add", "cycles:p", "instructions", "fp-assists" };
	const struct task_count *counts;

	rig_skylakex("0");
	struct rig *rig = rig_new("type=0 config=1 kernel=1 open=EACCES\nconfig=0x1001eca share=0");
	struct task_counters *counters = count_a_second(rig, names, 4, 4, &counts);

	ck_assert(!counts[0].counted && counts[1].counted && counts[2].counted &&
		  !counts[3].counted);
	ck_assert_str_has(counts[0].reason, "sampled class fp_add");
	ck_assert_str_eq(counts[1].event.native, "cycles:ppp");
	ck_assert_str_eq(counts[2].reason, "user mode only");
	ck_assert_str_has(counts[3].reason, "others hold");
	task_counters_free(counters);
	rig_free(rig);
}
END_TEST

START_TEST(time_on_the_other_kind_of_core_is_not_taken_for_multiplexing)
{
	const struct task_count *counts;

	rig_alderlake();
	struct rig *rig = rig_new(
		"on=task config=0xa00000001 share=0.25\non=task config=0x400000001 share=0.375\n"
		"on=task cpus=1 share=0.25\non=task cpus=0 share=0.75");
	struct task_counters *counters =
		count_a_second(rig, (const char *[]){ "instructions" }, 1, 2, &counts);

	ck_assert_near(counts[0].value, 250);
	ck_assert_near(counts[0].coverage, 1);
	ck_assert_near(counts[1].value, 750);
	ck_assert_near(counts[1].coverage, 0.5);
	task_counters_free(counters);
	rig_free(rig);
}
END_TEST

#define SPIN_NS (30 * NS_PER_MS)

static void *spin_on_cue(void *cue)
{
	char byte;

	if (read(*(int *)cue, &byte, 1) == 1) {
		uint64_t end_ns = clock_ns(CLOCK_THREAD_CPUTIME_ID) + SPIN_NS;

		while (clock_ns(CLOCK_THREAD_CPUTIME_ID) < end_ns)
			;
	}
	return NULL;
}

static bool kernel_allows_perf(void)
{
	struct perf_event_attr clock = { .size = sizeof(clock),
					 .type = PERF_TYPE_SOFTWARE,
					 .exclude_kernel = true };
	CLEANUP(closep) int fd = (int)syscall(SYS_perf_event_open, &clock, 0, -1, -1, 0);

	return fd >= 0;
}

START_TEST(real_kernel_counts_threads_and_children_from_before_and_after_the_start)
{
	if (!kernel_allows_perf()) {
		unit_skip("perf_event_open() is not allowed");
		return;
	}

	struct rig *rig = rig_new("");
	const struct task_count *counts;
	pthread_t threads[2];
	int cue[2];

	ck_assert_int_eq(pipe(cue), 0);
	pid_t child = fork();
	if (child == 0) {
		close(cue[1]);
		spin_on_cue(cue);
		_exit(0);
	}
	pthread_create(&threads[0], NULL, spin_on_cue, cue);
	struct task_counters *counters =
		new_counters(rig, &perf_ops_libperf, (const char *[]){ "task-clock" }, 1);
	task_counters_attach(counters, getpid(), false);
	pthread_create(&threads[1], NULL, spin_on_cue, cue);
	ck_assert_int_eq(write(cue[1], "abc", 3), 3);
	pthread_join(threads[0], NULL);
	pthread_join(threads[1], NULL);
	waitpid(child, NULL, 0);

	task_counters_read(counters, &counts);
	ck_assert_msg(counts[0].counted, "%s", counts[0].reason);
	ck_assert_double_gt(counts[0].value, 2.8 * SPIN_NS);
	task_counters_free(counters);
	rig_free(rig);
}
END_TEST

UNIT_SUITE("task_counters", every_alias_selects_its_event_and_six_on_four_counters_are_scaled,
	   each_event_is_counted_or_has_a_reason,
	   time_on_the_other_kind_of_core_is_not_taken_for_multiplexing,
	   real_kernel_counts_threads_and_children_from_before_and_after_the_start)
