#include "daemon/commands/stat/account.h"

#include "tests/unit/unit.h"

#include <vecmond/text.h>

#include <math.h>

/* Samples of three seconds: two of vector code that did 4e9 FLOPs, and one of waiting. */
static const struct workload_record workload = { .mix.ns[CLASS_FP_FMA][WIDTH_256] = 3 * NS_PER_S };
static struct process_record process = {
	.activity.ns = { [ACTIVITY_VECTOR] = 2 * NS_PER_S, [ACTIVITY_WAITING] = NS_PER_S },
	.operations = { .counts = { [OPERATION_FLOPS] = 4e9,
				    [OPERATION_ADDS] = 1e9,
				    [OPERATION_MULS] = 1e9,
				    [OPERATION_FMAS] = 1e9 },
			.margins = { [OPERATION_ADDS] = 4e7 },
			.cpu_seconds = 3,
			.estimated_seconds = 3,
			.float_seconds = 2,
			.covered_seconds = 1.5 },
};
static struct account account;

static void make(const char *backend, uint64_t cpu_s, const struct task_count counts[],
		 size_t count)
{
	struct snapshot snapshot = { .workloads = &workload,
				     .workload_count = 1,
				     .processes = &process,
				     .process_count = 1 };

	TEXT_COPY(snapshot.status.sources[SOURCE_INSTRUCTIONS].backend, backend);
	ck_assert_int_eq(account_make(&snapshot, cpu_s * NS_PER_S, counts, count, &account), 0);
	ck_assert_uint_eq(activity_time_total(&account.activity), cpu_s * NS_PER_S);
}

START_TEST(samples_of_a_timer_are_scaled_to_the_cpu_time)
{
	make("bpf", 6, NULL, 0);
	ck_assert_uint_eq(account.activity.ns[ACTIVITY_VECTOR], 4 * NS_PER_S);
	ck_assert_double_eq(operations_count(&account.operations, OPERATION_FLOPS), 8e9);
	account_done(&account);
}
END_TEST

START_TEST(time_that_ptrace_missed_is_unobserved_and_gets_no_flops)
{
	make("ptrace", 6, NULL, 0);
	ck_assert_uint_eq(account.activity.ns[ACTIVITY_UNOBSERVED], 3 * NS_PER_S);
	ck_assert_double_eq(operations_count(&account.operations, OPERATION_FLOPS), 4e9);
	account_done(&account);
}
END_TEST

START_TEST(only_events_that_no_counter_counted_are_estimated)
{
	static const struct task_count counts[] = {
		{ .event.name = "vec-adds" },
		{ .event.name = "vec-muls", .counted = true, .value = 7 },
		{ .event.name = "flops", .event.precision = "f32" },
		{ .event.name = "flops", .event.precision = "f64" },
		{ .event.name = "vec-ops" },
		{ .event.name = "cycles" },
	};

	make("bpf", 3, counts, ARRAY_LEN(counts));
	const struct run_event *events = account.events;

	ck_assert_uint_eq(account.event_count, 5);
	ck_assert(events[0].estimated && events[0].count.value == 1e9);
	ck_assert(events[0].count.coverage == 0.75 && events[0].error == 0.04);
	ck_assert(!events[1].estimated && events[1].count.value == 7);
	ck_assert(events[2].count.value == 4e9 && !events[2].count.event.precision[0]);
	ck_assert(events[3].count.value == 3e9 && !events[4].estimated);
	account_done(&account);
}
END_TEST

START_TEST(code_that_is_not_covered_has_a_reason_and_no_number)
{
	process.operations.covered_seconds = 0.5;
	make("bpf", 3, &(struct task_count){ .event.name = "vec-divs" }, 1);
	ck_assert(isnan(account.events[0].count.value));
	ck_assert_str_has(account.events[0].count.reason, "not covered");
	account_done(&account);
}
END_TEST

START_TEST(counted_flops_take_the_place_of_the_estimate)
{
	static const struct task_count counts[] = {
		{ .event.name = "flops", .counted = true, .value = 1e9 },
		{ .event.name = "flops", .counted = true, .value = 5e9 },
	};

	make("bpf", 3, counts, ARRAY_LEN(counts));
	ck_assert_str_eq(operations_source(&account.operations), "counted");
	ck_assert_double_eq(operations_flops_per_cpu_second(&account.operations), 2e9);
	ck_assert(isnan(operations_count(&account.operations, OPERATION_ADDS)));
	account_done(&account);
}
END_TEST

UNIT_SUITE("stat account", samples_of_a_timer_are_scaled_to_the_cpu_time,
	   time_that_ptrace_missed_is_unobserved_and_gets_no_flops,
	   only_events_that_no_counter_counted_are_estimated,
	   code_that_is_not_covered_has_a_reason_and_no_number,
	   counted_flops_take_the_place_of_the_estimate)
