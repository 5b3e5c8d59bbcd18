#include "daemon/rules/fp_mode.h"
#include "tests/unit/daemon/rules/thresholds.h"

#include <vecmond/inspect.h>

#define PERIOD_NS (100 * NS_PER_MS)

static const struct observation usual = { .control = 0x1f80 };
static const struct observation flushing = {
	.mode = FP_MODE_FLUSH_TO_ZERO | FP_MODE_DENORMALS_ARE_ZERO,
	.control = 0x9fc0,
};
static const struct observation rounding_up = { .mode = FP_MODE_ROUND_UP, .control = 0x5f80 };

static void sample(struct mode_watch *watch, uint32_t tid, const struct observation *seen,
		   int count)
{
	for (int i = 0; i < count; i++) {
		struct capture capture = { .task.tid = tid,
					   .isa = ISA_X86_64,
					   .time_ns = (watch->samples + 1) * PERIOD_NS,
					   .weight_ns = PERIOD_NS };

		mode_watch_add(watch, &capture, seen);
	}
}

static struct diagnosis diagnose(const struct mode_watch *watch)
{
	struct thresholds thresholds = default_thresholds();
	struct diagnosis diagnosis;

	mode_watch_diagnose(watch, &thresholds, &diagnosis);
	return diagnosis;
}

START_TEST(late_rounding_warns_with_both_modes_and_late_flushing_does_not)
{
	struct mode_watch watch = { .fast_math = FAST_MATH_NONE };

	sample(&watch, 7, &usual, 50);
	sample(&watch, 8, &usual, 50);
	sample(&watch, 8, &flushing, 20);
	ck_assert_int_eq(diagnose(&watch).level, LEVEL_INFO);
	ck_assert_str_eq(diagnose(&watch).evidence.after, "0x9fc0 (FTZ, DAZ)");

	sample(&watch, 7, &rounding_up, 20);
	struct diagnosis diagnosis = diagnose(&watch);
	ck_assert_int_eq(diagnosis.level, LEVEL_WARNING);
	ck_assert_uint_eq(diagnosis.raw->tid, 7);
	ck_assert_str_eq(diagnosis.evidence.before, "0x1f80 (default)");
	ck_assert_str_eq(diagnosis.evidence.after, "0x5f80 (round up)");
}
END_TEST

START_TEST(mode_set_while_starting_is_info_unless_a_library_did_it)
{
	struct mode_watch watch = { 0 };

	sample(&watch, 7, &usual, 2);
	sample(&watch, 7, &flushing, 100);
	ck_assert(mode_watch_needs_files(&watch));
	ck_assert_int_eq(diagnose(&watch).level, LEVEL_NONE);
	watch.fast_math = FAST_MATH_EXECUTABLE;
	ck_assert_int_eq(diagnose(&watch).level, LEVEL_INFO);
	watch.fast_math = FAST_MATH_LIBRARY;
	ck_assert_int_eq(diagnose(&watch).level, LEVEL_WARNING);
}
END_TEST

START_TEST(program_that_restores_its_mode_is_info_at_most)
{
	struct mode_watch watch = { 0 };

	sample(&watch, 7, &rounding_up, 4);
	sample(&watch, 7, &usual, 50);
	sample(&watch, 7, &rounding_up, 50);
	ck_assert_int_eq(diagnose(&watch).level, LEVEL_INFO);
	sample(&watch, 7, &usual, 310);
	ck_assert_int_eq(diagnose(&watch).level, LEVEL_NONE);
}
END_TEST

START_TEST(one_thread_is_noticed_among_more_than_there_are_places_for)
{
	struct mode_watch watch = { 0 };

	for (int round = 0; round < 3; round++)
		for (uint32_t tid = 1; tid <= 40; tid++)
			sample(&watch, tid, tid == 33 ? &rounding_up : &usual, 1);
	ck_assert_uint_eq(diagnose(&watch).raw->tid, 33);
}
END_TEST

UNIT_SUITE("fp_mode", late_rounding_warns_with_both_modes_and_late_flushing_does_not,
	   mode_set_while_starting_is_info_unless_a_library_did_it,
	   program_that_restores_its_mode_is_info_at_most,
	   one_thread_is_noticed_among_more_than_there_are_places_for)
