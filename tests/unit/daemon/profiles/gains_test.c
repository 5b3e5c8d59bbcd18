#include "daemon/profiles/gains.h"
#include "daemon/profiles/opportunities.h"
#include "daemon/profiles/slow_libraries.h"
#include "tests/unit/daemon/profiles/table_rig.h"

#include <vecmond/text.h>

static const struct vector_unit sse = { 128, false, BUILT_FOR_SSE, "" };
static const struct vector_unit avx2 = { 256, true, BUILT_FOR_AVX2, "" };
static const struct vector_unit avx512 = { 512, true, BUILT_FOR_AVX512, "" };

static struct gain gains[GAINS_MAX];

static size_t run(const struct vector_unit *unit, const struct work work[], size_t count)
{
	table_fill(work, count);
	return gains_find(&times, unit, gains);
}

#define RUN(unit, ...)                                                                             \
	run(&(unit), (const struct work[]){ __VA_ARGS__ },                                         \
	    ARRAY_LEN(((const struct work[]){ __VA_ARGS__ })))

static const char *first_function(void)
{
	return gains[0].function ? string_get(&strings, gains[0].function->name) : "";
}

START_TEST(bound_is_amdahls_and_tightens_with_samples)
{
	ck_assert_uint_eq(RUN(avx2, { "a", "f", BIT(SCALAR), 50 }, { "a", "g", 0, 50 }), 1);
	double loose = gains[0].at_most;

	RUN(avx2, { "a", "f", BIT(SCALAR), 50000 }, { "a", "g", 0, 50000 });
	ck_assert_double_eq_tol(gains[0].at_most, 1 / (0.5 + 0.5 / 8), 0.02);
	ck_assert(gains[0].at_most > 1 / (0.5 + 0.5 / 8) && loose > gains[0].at_most + 0.2);
}
END_TEST

START_TEST(code_as_wide_as_the_cpu_and_few_samples_give_nothing)
{
	ck_assert_uint_eq(RUN(avx2, { "a", "f", FMA256, 500 }), 0);
	ck_assert_uint_eq(RUN(sse, { "a", "f", SSE2, 500 }), 0);
	ck_assert_uint_eq(RUN(avx2, { "a", "f", BIT(SCALAR), 39 }), 0);
	ck_assert_uint_eq(RUN(avx512, { "a", "f", FMA256, 500 }), 1);
	ck_assert(gains[0].reason == REASON_NARROW && gains[0].at_most <= 2);
}
END_TEST

START_TEST(smaller_share_comes_first_if_it_can_gain_more)
{
	ck_assert_uint_eq(
		RUN(avx512, { "a", "wide", FMA256, 550 }, { "a", "slow", BIT(SCALAR), 450 }), 2);
	ck_assert_str_eq(first_function(), "slow");
}
END_TEST

START_TEST(interpreters_get_nothing_whether_known_or_not)
{
	static const char loop[] = "loop";

	ck_assert_uint_eq(RUN(avx2, { "python3.12", "f", BIT(SCALAR), 200 },
			      { "libm.so.6", "", BIT(SCALAR), 300 }),
			  0);
	ck_assert_uint_eq(RUN(avx2, { "calc", loop, BIT(SCALAR), 100 }, { "calc", loop, 0, 400 }),
			  0);
	ck_assert_uint_eq(RUN(avx2, { "python3.12", "f", 0, 20 }, { "ext.so", "g", 0, 40 },
			      { "libm.so.6", "", BIT(SCALAR), 300 }),
			  1);
	ck_assert_int_eq(gains[0].reason, REASON_SCALAR_LIBM);
}
END_TEST

START_TEST(library_is_slow_only_beside_what_the_cpu_can_do)
{
	static const struct {
		const struct vector_unit *unit;
		struct work work;
		int lag; /* 0 if it is not slow. */
	} cases[] = {
		{ &sse, { "libblas.so.3", "dgemm_", BIT(SCALAR), 100 }, 1 },
		{ &avx2, { "libblas.so.3", "dgemm_", 0, 100 }, 0 },
		{ &avx2, { "libopenblas.so", "dgemm_kernel_PRESCOTT", SSE2, 100 }, 2 },
		{ &avx2, { "static", "sgemm_kernel", SSE2, 100 }, 2 },
		{ &sse, { "libopenblas.so", "dgemm_kernel_PRESCOTT", SSE2, 100 }, 0 },
		{ &avx2, { "libopenblas.so", "dgemm_kernel_SANDYBRIDGE", BIT(128), 100 }, 1 },
		{ &avx2, { "libopenblas.so", "dgemm_kernel_HASWELL", BIT(SCALAR), 100 }, 0 },
		{ &avx2, { "libopenblas.so", "dasum_k_ZEN", SSE2, 100 }, 0 },
		{ &avx512, { "libopenblas.so", "dgemm_kernel_ZEN", FMA256, 100 }, 1 },
		{ &avx2, { "libmkl_def.so.2", "mkl_blas_def_dgemm_kernel_zen", FMA256, 100 }, 0 },
		{ &avx2, { "libmkl_def.so.2", "mkl_blas_def_dgemm_kernel", SSE2, 100 }, 2 },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		size_t count = run(cases[i].unit, &cases[i].work, 1);

		ck_assert_msg(count == (cases[i].lag > 0), "case %zu", i);
		if (count)
			ck_assert_int_eq(library_lag(gains[0].library, cases[i].unit),
					 cases[i].lag);
	}
}
END_TEST

START_TEST(slow_library_takes_its_helpers_and_is_named_for_the_hottest)
{
	for (mapping = MAPPING_FILE;; mapping = MAPPING_UNKNOWN) {
		ck_assert_uint_eq(RUN(avx2, { "libblas.so.3", "daxpy_", BIT(SCALAR), 40 },
				      { "libblas.so.3", "dgemm_", BIT(SCALAR), 60 }),
				  1);
		ck_assert_uint_eq(gains[0].time.samples, 100);
		ck_assert_str_eq(first_function(), "dgemm_");
		ck_assert_str_eq(string_get(&strings, gains[0].file->path), "/lib/libblas.so.3");
		if (mapping == MAPPING_UNKNOWN)
			break;
	}
	mapping = MAPPING_FILE;
}
END_TEST

START_TEST(wrapper_with_no_stacks_has_the_caller_of_the_code_behind_it)
{
	static const char *const behind[] = { "__exp_fma", "" };

	for (size_t i = 0; i < ARRAY_LEN(behind); i++) {
		RUN(avx2, { "libm.so.6", behind[i], BIT(SCALAR), 40 },
		    { "libm.so.6", "exp", 0, 60 });

		struct caller_vote *vote =
			behind[i][0] ? &times.functions[0].caller : &times.files[0].caller;

		vote->lead = 1;
		ck_assert_uint_eq(gains_find(&times, &avx2, gains), 1);
		ck_assert_str_eq(first_function(), "exp");
		ck_assert_ptr_eq(gain_caller(&gains[0]), vote);
	}
}
END_TEST

START_TEST(flat_profile_of_many_functions_and_files_is_one_opportunity)
{
	static char names[200][16];
	struct work work[200];

	for (unsigned i = 0; i < 200; i++) {
		snprintf(names[i], sizeof(names[i]), "n%u", i);
		work[i] = i % 2 ? (struct work){ names[i], names[i], BIT(SCALAR), 1 }
				: (struct work){ "model", names[i], BIT(SCALAR), 9 };
	}
	ck_assert_uint_eq(run(&avx2, work, 200), 1);
	ck_assert(!gains[0].function && gains[0].time.samples == 900);
	ck_assert(times.file_count <= TIMED_FILES_MAX &&
		  times.function_count <= TIMED_FUNCTIONS_MAX);
}
END_TEST

START_TEST(jobs_gain_is_that_of_its_processes_weighed_by_their_time)
{
	const struct opportunities half = {
		{ { .function = 1, .time_share = 0.6, .gain_at_most = 2 } }, 1
	};
	const struct opportunities other = {
		{ { .function = 2, .time_share = 1, .gain_at_most = 8 } }, 1
	};
	struct opportunities sum = { .count = 0 };

	opportunities_add(&sum, 0, &half, 100);
	opportunities_add(&sum, 100, &other, 100);
	opportunities_add(&sum, 200, &(struct opportunities){ .count = 0 }, 500);
	opportunities_add(&sum, 700, &half, 300);
	ck_assert(sum.count == 2 && sum.items[0].function == 1);
	ck_assert_double_eq_tol(sum.items[0].time_share, 0.24, 1e-9);
	ck_assert_double_eq_tol(sum.items[0].gain_at_most, 1000.0 / 800, 1e-9);
	ck_assert_double_eq_tol(sum.items[1].gain_at_most, 1000.0 / 912.5, 1e-9);
}
END_TEST

UNIT_SUITE("gains", bound_is_amdahls_and_tightens_with_samples,
	   code_as_wide_as_the_cpu_and_few_samples_give_nothing,
	   smaller_share_comes_first_if_it_can_gain_more,
	   interpreters_get_nothing_whether_known_or_not,
	   library_is_slow_only_beside_what_the_cpu_can_do,
	   slow_library_takes_its_helpers_and_is_named_for_the_hottest,
	   wrapper_with_no_stacks_has_the_caller_of_the_code_behind_it,
	   flat_profile_of_many_functions_and_files_is_one_opportunity,
	   jobs_gain_is_that_of_its_processes_weighed_by_their_time)
