#include "tests/unit/unit.h"

#include "collectors/counters/scaler.h"

#include <errno.h>
#include <math.h>

static struct step step_to(struct scaler *scaler, uint64_t value, double enabled_s,
			   double running_s)
{
	struct reading reading = { value, (uint64_t)(enabled_s * NS_PER_S),
				   (uint64_t)(running_s * NS_PER_S) };
	struct step step;

	ck_assert_int_eq(scaler_step(scaler, reading, 0, &step), 0);
	return step;
}

START_TEST(second_that_never_ran_has_no_coverage_and_causes_no_spike)
{
	struct scaler scaler = { 0 };
	struct step step = step_to(&scaler, 0, 1, 0);

	ck_assert_double_eq(step.value, 0);
	ck_assert_double_eq(step_coverage(&step), 0);
	ck_assert_double_eq(step_to(&scaler, 1000, 2, 1).value, 1000);
}
END_TEST

START_TEST(short_wait_for_a_counter_is_made_up_by_the_next_run)
{
	struct scaler scaler = { 0 };

	step_to(&scaler, 0, 0.125, 0);
	ck_assert_double_eq(step_to(&scaler, 1000, 0.25, 0.125).value, 2000);
}
END_TEST

START_TEST(total_stays_when_coverage_improves_and_nothing_is_counted)
{
	struct scaler scaler = { 0 };

	ck_assert_double_eq(step_to(&scaler, 1000, 2, 1).value, 2000);
	ck_assert_double_eq(step_to(&scaler, 1000, 3, 2).value, 0);
}
END_TEST

START_TEST(long_interval_at_a_high_rate_does_not_overflow)
{
	struct scaler scaler = { 0 };

	ck_assert_double_eq(step_to(&scaler, UINT64_C(1) << 62, 80, 10).value, 0x1p65);
}
END_TEST

START_TEST(no_sequence_of_readings_gives_a_negative_or_infinite_step)
{
	struct scaler scaler = { 0 };
	uint64_t seed = 1;
	unsigned taken = 0;

	for (unsigned i = 0; i < 20000; i++) {
		struct reading reading = scaler.last;
		struct step step;

		reading.value += unit_random(&seed) >> unit_random(&seed) % 64;
		reading.enabled_ns += unit_random(&seed) >> unit_random(&seed) % 64;
		reading.running_ns += unit_random(&seed) >> unit_random(&seed) % 64;
		if (scaler_step(&scaler, reading, 0, &step) == -ESTALE) {
			scaler = (struct scaler){ 0 };
			continue;
		}
		taken++;
		if (!(isfinite(step.value) && step.value >= step.raw && step.raw >= 0 &&
		      step_coverage(&step) <= 1))
			ck_abort_msg("step %u is %g from %g", i, step.value, step.raw);
	}
	ck_assert_uint_gt(taken, 10000);
}
END_TEST

UNIT_SUITE("scaler", second_that_never_ran_has_no_coverage_and_causes_no_spike,
	   short_wait_for_a_counter_is_made_up_by_the_next_run,
	   total_stays_when_coverage_improves_and_nothing_is_counted,
	   long_interval_at_a_high_rate_does_not_overflow,
	   no_sequence_of_readings_gives_a_negative_or_infinite_step)
