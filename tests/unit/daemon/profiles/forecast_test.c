/* The right figures here are worked out by hand, in cycles for each pass of the scalar loop. */
#include "daemon/profiles/forecast.h"
#include "tests/unit/daemon/profiles/loop_rig.h"
#include "tests/unit/unit.h"

static const struct vector_unit amd = { 256, true, BUILT_FOR_AVX2, "", true, 256 };
static const struct vector_unit intel = { 256, true, BUILT_FOR_AVX2, "", true, 128 };

static double gain(struct replay_loop loop, double cycles, const struct vector_unit *unit)
{
	struct loop_notes notes = rig_notes(loop, cycles);

	return forecast_loop(&notes, (struct new_loop){ unit->bits, 1 }, unit);
}

#define ck_assert_about(value, right) ck_assert_double_eq_tol(value, right, 0.1 * (right))

START_TEST(loop_takes_as_long_as_its_busiest_part_needs)
{
	struct replay_loop loop = rig_axpy();

	/* Two loads and a store take 2 cycles for 4 lanes, and a quarter of them straddle lines. */
	ck_assert_about(gain(loop, 2, &amd), 2 / (2 * 1.25 / 4));
	/* 16 fused multiply-adds take 8 cycles for 4 lanes. */
	loop.work[WORK_ADDED] = loop.work[WORK_MULTIPLIED] = 16 * 8;
	ck_assert_about(gain(loop, 16, &amd), 16 / (8.0 / 4));
}
END_TEST

START_TEST(divisions_gain_by_the_width_of_the_divider)
{
	struct replay_loop loop = rig_axpy();

	loop.work[WORK_DIVIDED] = 4 * 8;
	ck_assert_about(gain(loop, 4, &amd), 4);
	ck_assert_about(gain(loop, 4, &intel), 2);
}
END_TEST

START_TEST(sum_still_waits_for_its_last_addition)
{
	struct replay_loop loop = rig_axpy();

	loop.work[WORK_SUMMED] = 8;
	ck_assert_about(gain(loop, 2, &amd), 2 / (4.0 / 4));
}
END_TEST

START_TEST(gain_ends_where_the_data_comes_no_faster)
{
	struct replay_loop loop = rig_axpy();

	/* A pass fetches 16 bytes and writes 8 back: at 32, 12 and 4 bytes a cycle. The nearer
	 * cache holds a part of the data. */
	loop.entries = 1;
	loop.reach_bytes = 512 << 10;
	ck_assert_about(gain(loop, 12, &amd), 12 / (24.0 / 32 * 15 / 16));
	loop.reach_bytes = 8 << 20;
	ck_assert_about(gain(loop, 12, &amd), 12 / (24.0 / 12 * 7 / 8));
	loop.reach_bytes = 128 << 20;
	ck_assert_about(gain(loop, 12, &amd), 12 / (24.0 / 4 * 7 / 8));
	ck_assert_double_eq(gain(loop, 5, &amd), 1);
}
END_TEST

START_TEST(short_loop_gains_less)
{
	struct replay_loop loop = rig_axpy();

	loop.entries = loop.passes / 16;
	ck_assert_about(gain(loop, 2, &amd), 16 * 2 / (16 * 0.625 + 6 + 2));
}
END_TEST

START_TEST(product_of_matrices_gains_what_it_lacks_of_the_peak)
{
	struct loop_notes slow = rig_notes(rig_axpy(), 2), fast = rig_notes(rig_axpy(), 0.125);

	/* 2 FLOPs in 2 cycles, of 16 in each. */
	ck_assert_about(forecast_matrix_product(&slow, 0.5, &amd), 8);
	ck_assert_double_eq(forecast_matrix_product(&fast, 0.5, &amd), 1);
}
END_TEST

START_TEST(speeds_of_this_machine_are_those_of_a_computer)
{
	const struct core_speeds *speeds = core_speeds_here();

	if (!speeds) {
		unit_skip("no replay");
		return;
	}
	ck_assert(speeds->cycles_per_ns > 0 && speeds->cycles_per_ns < 10);
	ck_assert(speeds->bytes_per_ns[MAIN_MEMORY] > 0 &&
		  speeds->bytes_per_ns[SECOND_CACHE] < 2000);
	ck_assert(speeds->holds_bytes[FIRST_CACHE] < speeds->holds_bytes[SECOND_CACHE]);
}
END_TEST

UNIT_SUITE("forecast", loop_takes_as_long_as_its_busiest_part_needs,
	   divisions_gain_by_the_width_of_the_divider, sum_still_waits_for_its_last_addition,
	   gain_ends_where_the_data_comes_no_faster, short_loop_gains_less,
	   product_of_matrices_gains_what_it_lacks_of_the_peak,
	   speeds_of_this_machine_are_those_of_a_computer)
