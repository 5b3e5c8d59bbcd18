#include "daemon/estimates/cpu_counts.h"
#include "tests/unit/unit.h"

#include <vecmond/survey.h>

#include <math.h>

#define PEAK 1e10
#define SCALAR (1U << CODE_SCALAR)
#define FMA_256 (1U << CODE_256 | 1U << CODE_FUSED)

static struct cpu_counts counts;

/* CPU 1 has counted these totals. CPU 0 has no counters. */
static struct cpu_count *read_totals(double doubles, double singles)
{
	static const struct event_record events[] = { { .name = "flops", .precision = "f64" },
						      { .name = "flops", .precision = "f32" } };
	const struct count_record records[] = { { .cpu = 1, .event = 0, .value = doubles },
						{ .cpu = 1, .event = 1, .value = singles } };

	cpu_counts_read(&counts, &(struct counter_report){ .events = events,
							   .event_count = 2,
							   .counts = records,
							   .count_count = 2 });
	return &counts.cpus[1];
}

static struct sampled_work sample(struct cpu_count *cpu, double seconds, unsigned traits)
{
	struct cpu_visits visits = { 0 };

	cpu_visits_add(&visits, 1, (uint64_t)(seconds * 1e9), traits);
	struct sampled_work work = visits.each[0].work;

	free(visits.each);
	sampled_work_add(&cpu->work, &work);
	return work;
}

START_TEST(a_whole_cpu_is_counted_and_single_precision_has_twice_the_peak)
{
	read_totals(5e12, 5e12);
	struct cpu_count *cpu = read_totals(5e12 + 2e9, 5e12 + 4e9);

	sample(cpu, 1, SCALAR);
	struct operations whole = cpu_count_whole(cpu, PEAK);

	ck_assert_str_eq(operations_source(&whole), "counted");
	ck_assert_double_eq(operations_count(&whole, OPERATION_FLOPS), 6e9);
	ck_assert_double_eq_tol(operations_peak_share(&whole), 0.4, 1e-9);
	ck_assert(isnan(operations_count(&whole, OPERATION_ADDS)));
	cpu_counts_done(&counts);
}
END_TEST

START_TEST(a_shared_cpu_is_split_by_lanes_as_an_estimate)
{
	read_totals(0, 0);
	struct cpu_count *cpu = read_totals(9e9, 0);
	struct sampled_work scalar = sample(cpu, 0.25, SCALAR), wide = sample(cpu, 0.25, FMA_256);
	struct sampled_work shell = sample(cpu, 0.5, 0);
	struct operations part = cpu_count_part(cpu, &wide, PEAK);

	ck_assert_str_eq(operations_source(&part), "estimated");
	ck_assert_double_eq_tol(part.counts[OPERATION_FLOPS], 8e9, 1);
	ck_assert_double_gt(operations_error(&part, OPERATION_FLOPS), 0);
	ck_assert_double_eq_tol(cpu_count_part(cpu, &scalar, PEAK).counts[OPERATION_FLOPS], 1e9, 1);
	ck_assert_double_eq(cpu_count_part(cpu, &shell, PEAK).counts[OPERATION_FLOPS], 0);
	cpu_counts_done(&counts);
}
END_TEST

START_TEST(flops_wait_for_a_sample_that_shows_who_did_them)
{
	read_totals(0, 0);
	read_totals(1e9, 0);
	struct cpu_count *cpu = read_totals(3e9, 0);
	struct sampled_work work = sample(cpu, 0.25, SCALAR);

	ck_assert_double_eq(cpu_count_part(cpu, &work, PEAK).counts[OPERATION_FLOPS], 3e9);
	cpu = read_totals(4e9, 0);
	work = sample(cpu, 0.25, SCALAR);
	ck_assert_double_eq(cpu_count_part(cpu, &work, PEAK).counts[OPERATION_FLOPS], 1e9);
	cpu_counts_done(&counts);
}
END_TEST

START_TEST(time_on_a_cpu_without_the_counter_is_not_covered)
{
	read_totals(0, 0);
	sample(&counts.cpus[0], 1, SCALAR);
	struct operations whole = cpu_count_whole(&counts.cpus[0], PEAK);

	ck_assert_str_has(operations_reason(&whole), "no counter");
	cpu_counts_done(&counts);
}
END_TEST

UNIT_SUITE("cpu_counts", a_whole_cpu_is_counted_and_single_precision_has_twice_the_peak,
	   a_shared_cpu_is_split_by_lanes_as_an_estimate,
	   flops_wait_for_a_sample_that_shows_who_did_them,
	   time_on_a_cpu_without_the_counter_is_not_covered)
