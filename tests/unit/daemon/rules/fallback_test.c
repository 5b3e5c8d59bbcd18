#include "daemon/rules/fallback.h"
#include "tests/unit/daemon/rules/thresholds.h"

#include <vecmond/inspect.h>

/* Adds samples in one file. Every second one is of this class and width. */
static void work(struct vector_use_sums *sums, const char *file, enum instruction_class class,
		 enum width width, int samples)
{
	struct capture capture = { .weight_ns = 100 * NS_PER_MS, .location.mapping = MAPPING_FILE };
	const struct observation busy = { .class = class, .width = width };
	const struct observation other = { .class = CLASS_NON_VECTOR };

	snprintf(capture.location.name, sizeof(capture.location.name), "%s", file);
	for (int i = 0; i < samples; i++)
		vector_use_sums_add(sums, &capture, i % 2 ? &other : &busy);
}

static struct diagnosis compare(const struct vector_use_sums *before,
				const struct vector_use_sums *now, bool same_arguments)
{
	struct thresholds thresholds = default_thresholds();
	struct vector_use baseline = vector_use_take(before, &thresholds);
	struct diagnosis diagnosis;

	fallback_diagnose(&baseline, same_arguments, false, now, &thresholds, &diagnosis);
	return diagnosis;
}

START_TEST(narrower_arithmetic_is_a_fallback_whichever_library_does_it)
{
	struct vector_use_sums before = { 0 }, now = { 0 };

	work(&before, "libopenblasp-r0.3.21.so", CLASS_FP_FMA, WIDTH_256, 200);
	work(&now, "libblas.so.3", CLASS_FP_MUL, WIDTH_128, 50);
	ck_assert_int_eq(compare(&before, &now, true).level, LEVEL_NONE);

	work(&now, "libblas.so.3", CLASS_FP_MUL, WIDTH_128, 50);
	struct diagnosis diagnosis = compare(&before, &now, true);
	ck_assert_int_eq(diagnosis.level, LEVEL_WARNING);
	ck_assert_str_eq(diagnosis.evidence.before,
			 "50% of its time in vectors of 256 bits or more, mostly in libopenblasp");
	ck_assert_int_eq(compare(&before, &now, false).level, LEVEL_INFO);
}
END_TEST

START_TEST(lost_crypto_counts_only_in_the_same_library_of_any_version)
{
	struct vector_use_sums before = { 0 }, upgraded = { 0 }, other_work = { 0 };

	work(&before, "libcrypto.so.1.1", CLASS_CRYPTO, WIDTH_128, 200);
	work(&upgraded, "libcrypto.so.3", CLASS_VECTOR_INT, WIDTH_128, 200);
	work(&other_work, "libz.so.1", CLASS_NON_VECTOR, WIDTH_NONE, 200);
	ck_assert_int_eq(compare(&before, &upgraded, true).level, LEVEL_WARNING);
	ck_assert_int_eq(compare(&before, &other_work, true).level, LEVEL_NONE);
}
END_TEST

START_TEST(scalar_start_is_no_fallback_if_the_baseline_had_one_too)
{
	struct vector_use_sums before = { 0 }, now = { 0 };

	work(&before, "solver", CLASS_FP_ADD, WIDTH_SCALAR, 300);
	work(&before, "solver", CLASS_FP_FMA, WIDTH_256, 2000);
	work(&now, "solver", CLASS_FP_ADD, WIDTH_SCALAR, 400);
	ck_assert_int_eq(compare(&before, &now, true).level, LEVEL_NONE);
	work(&now, "solver", CLASS_FP_ADD, WIDTH_SCALAR, 400);
	ck_assert_int_eq(compare(&before, &now, true).level, LEVEL_WARNING);
}
END_TEST

UNIT_SUITE("fallback", narrower_arithmetic_is_a_fallback_whichever_library_does_it,
	   lost_crypto_counts_only_in_the_same_library_of_any_version,
	   scalar_start_is_no_fallback_if_the_baseline_had_one_too)
