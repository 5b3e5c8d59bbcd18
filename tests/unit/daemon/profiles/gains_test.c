#include "daemon/profiles/gains.h"
#include "daemon/profiles/opportunities.h"
#include "daemon/profiles/slow_libraries.h"
#include "daemon/rules/slow_library.h"
#include "tests/unit/daemon/profiles/loop_rig.h"
#include "tests/unit/daemon/profiles/table_rig.h"

#include <vecmond/runtimes.h>
#include <vecmond/text.h>

static const struct vector_unit sse = { 128, false, BUILT_FOR_SSE, "", false, 128 };
static const struct vector_unit avx2 = { 256, true, BUILT_FOR_AVX2, "-march=v3", true, 256 };
static const struct vector_unit avx512 = { 512, true, BUILT_FOR_AVX512, "-march=v4", true, 512 };

#define PLAIN (BIT(SCALAR) | BIT(SSE))
#define HAS(trait) (1U << LOOP_##trait)
#define IN_CACHE 16000
#define IN_MEMORY 100000000

/* The loop of every function. */
static struct {
	unsigned traits;
	uint64_t data_bytes;
	double cycles; /* For a pass. 0 if replay has not seen it. */
} loop = { 0, IN_CACHE, 4 };

static struct gain gains[GAINS_MAX];

static size_t run(const struct vector_unit *unit, const struct work work[], size_t count)
{
	struct replay_loop replayed = rig_axpy();

	replayed.reach_bytes = loop.data_bytes;

	struct loop_notes loops =
		loop.cycles ? rig_notes(replayed, loop.cycles) : (struct loop_notes){ 0 };

	for (enum loop_trait trait = 0; trait < LOOP_TRAIT_COUNT; trait++)
		loops.votes[trait] |= loop.traits >> trait & 1;
	table_fill(work, count);
	for (size_t i = 0; i < times.function_count; i++)
		times.functions[i].loops = loops;
	return gains_find(&times, unit, &strings, gains);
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
	ck_assert_uint_eq(RUN(avx2, { "own", "f", PLAIN, 50 }, { "own", "g", 0, 50 }), 1);
	double loose = gains[0].at_most;

	RUN(avx2, { "own", "f", PLAIN, 50000 }, { "own", "g", 0, 50000 });
	ck_assert_double_eq_tol(gains[0].at_most, 1 / (0.5 + 0.5 / 8), 0.02);
	ck_assert(gains[0].at_most > 1 / (0.5 + 0.5 / 8) && loose > gains[0].at_most + 0.2);
}
END_TEST

START_TEST(code_as_wide_as_the_cpu_and_few_samples_give_nothing)
{
	ck_assert_uint_eq(RUN(avx2, { "own", "f", FMA256, 500 }), 0);
	ck_assert_uint_eq(RUN(sse, { "own", "f", SSE2, 500 }), 0);
	ck_assert_uint_eq(RUN(avx2, { "own", "f", PLAIN, 39 }), 0);
	ck_assert_uint_eq(RUN(avx512, { "own", "f", FMA256, 500 }), 1);
	ck_assert(gains[0].reason == REASON_NARROW && gains[0].at_most <= 2);
}
END_TEST

START_TEST(smaller_share_comes_first_if_it_can_gain_more)
{
	ck_assert_uint_eq(
		RUN(avx512, { "own", "wide", FMA256, 550 }, { "own", "slow", PLAIN, 450 }), 2);
	ck_assert_str_eq(first_function(), "slow");
}
END_TEST

START_TEST(interpreters_get_nothing_whether_known_or_not)
{
	static const char name[] = "loop";

	ck_assert_uint_eq(
		RUN(avx2, { "python3.12", "f", PLAIN, 200 }, { "libm.so.6", "", PLAIN, 300 }), 0);
	ck_assert_uint_eq(RUN(avx2, { "own-calc", name, PLAIN, 100 }, { "own-calc", name, 0, 400 }),
			  0);
	ck_assert_uint_eq(RUN(avx2, { "python3.12", "f", 0, 20 }, { "own.so", "g", 0, 40 },
			      { "libm.so.6", "", PLAIN, 300 }),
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
		{ &sse, { "libblas.so.3", "dgemm_", PLAIN, 100 }, 1 },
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
		ck_assert_uint_eq(RUN(avx2, { "libblas.so.3", "daxpy_", PLAIN, 40 },
				      { "libblas.so.3", "dgemm_", PLAIN, 60 }),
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
		RUN(avx2, { "libm.so.6", behind[i], PLAIN, 40 }, { "libm.so.6", "exp", 0, 60 });

		struct caller_vote *vote =
			behind[i][0] ? &times.functions[0].caller : &times.files[0].caller;

		vote->lead = 1;
		ck_assert_uint_eq(gains_find(&times, &avx2, &strings, gains), 1);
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
		work[i] = i % 2 ? (struct work){ names[i], names[i], PLAIN, 1 }
				: (struct work){ "own-model", names[i], PLAIN, 9 };
	}
	ck_assert_uint_eq(run(&avx2, work, 200), 1);
	ck_assert(!gains[0].function && gains[0].time.samples == 900);
	ck_assert(times.file_count <= TIMED_FILES_MAX &&
		  times.function_count <= TIMED_FUNCTIONS_MAX);
}
END_TEST

static const char *first_advice(const struct vector_unit *unit)
{
	return string_get(&strings,
			  opportunity_of(&gains[0], times.total.ns, unit, &strings).advice);
}

START_TEST(the_loop_decides_the_step_and_whether_anything_is_promised)
{
	static const struct {
		__typeof__(loop) loop;
		enum bound bound;
		const char *words;
		bool helps;
	} cases[] = {
		{ { 0, IN_CACHE, 4 }, BOUND_THROUGHPUT, "with -O3 -march=v3.", true },
		{ { 0, IN_MEMORY, 4 }, BOUND_MEMORY, "waits for memory", false },
		{ { 0, IN_MEMORY, 8 }, BOUND_MEMORY, "waits for memory", false },
		{ { HAS(BRANCHES) | HAS(STORES_BY_INDEX), IN_CACHE, 4 },
		  BOUND_BRANCHES,
		  "a branch on its data, and indexed stores",
		  false },
		{ { HAS(CHECKS_DATA), IN_CACHE, 4 }, BOUND_THROUGHPUT, "a branch on", false },
		{ { HAS(RECURS) | HAS(WAITS_FOR_LAST_PASS), IN_CACHE, 4 },
		  BOUND_DEPENDENCY,
		  "the one before",
		  false },
		{ { HAS(SUMS) | HAS(WAITS_FOR_LAST_PASS), IN_CACHE, 4 },
		  BOUND_DEPENDENCY,
		  "#pragma omp simd reduction",
		  true },
		{ { HAS(CHECKS_ROOT), IN_CACHE, 4 }, BOUND_THROUGHPUT, "-fno-math-errno", true },
		{ { HAS(STRIDED), IN_MEMORY, 40 }, BOUND_MEMORY, "Swap the loops", true },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		loop = cases[i].loop;
		ck_assert_uint_eq(RUN(avx2, { "own", "f", PLAIN, 500 }), 1);
		ck_assert_int_eq(loop_bound(&gains[0].loops), cases[i].bound);
		ck_assert_str_has(first_advice(&avx2), cases[i].words);
		ck_assert_int_eq(gains[0].likely > 1, cases[i].helps);
		ck_assert_int_eq(gains[0].at_most > 1, cases[i].helps);
		ck_assert(cases[i].helps || !strstr(first_advice(&avx2), "-O3"));
	}
}
END_TEST

START_TEST(share_of_a_function_in_loops_that_resist_vectors_gains_nothing)
{
	struct replay_loop with_indexes = rig_axpy();

	with_indexes.stores_by_index = true;

	const struct loop_notes plain = rig_notes(rig_axpy(), 4),
				other = rig_notes(with_indexes, 4);

	RUN(avx2, { "own", "f", PLAIN, 500 });
	double of_plain = gains[0].likely;

	loop_notes_add(&times.functions[0].loops, &plain);
	loop_notes_add(&times.functions[0].loops, &other);
	ck_assert_uint_eq(gains_find(&times, &avx2, &strings, gains), 1);
	ck_assert_double_eq_tol(gains[0].likely, 3 / (1 + 2 / of_plain), 0.01);
}
END_TEST

/* Where counters give the FLOPs, being listed is also what gets such code replayed. */
START_TEST(loop_that_was_not_replayed_is_listed_and_promised_nothing)
{
	static const struct {
		struct work work;
		const char *words;
	} cases[] = {
		{ { "own", "f", PLAIN, 500 }, "-O3 -march=v4" },
		{ { "own", "f", BIT(SCALAR), 500 }, "why the compiler left it scalar" },
		{ { "own", "f", FMA256, 500 }, "half of each vector" },
		{ { "libm.so.6", "exp", PLAIN, 500 }, "libmvec" },
	};

	loop.cycles = 0;
	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		ck_assert_uint_eq(RUN(avx512, cases[i].work, { "own", "main", 0, 20 }), 1);
		ck_assert(gains[0].likely == 1 && gains[0].at_most > 1.5);
		ck_assert_str_has(first_advice(&avx512), "may gain nothing");
		ck_assert_str_has(first_advice(&avx512), cases[i].words);
	}
}
END_TEST

START_TEST(libm_is_judged_by_the_loop_that_calls_it)
{
	static const struct {
		unsigned traits;
		const char *words;
		bool helps;
	} cases[] = {
		{ 0, "notinbranch", true },
		{ HAS(SUMS), "reduction(+:SUM)", true },
		{ HAS(CALLEE_STORES), "as rand() does", false },
		{ HAS(BRANCHES), "a branch on its data", false },
	};

	for (size_t i = 0; i < ARRAY_LEN(cases); i++) {
		loop.traits = HAS(CALLS) | cases[i].traits;
		loop.cycles = 20;
		ck_assert_uint_eq(
			RUN(avx2, { "libm.so.6", "exp", PLAIN, 450 }, { "own", "f", PLAIN, 50 }),
			1);
		ck_assert_str_has(first_advice(&avx2), cases[i].words);
		ck_assert_int_eq(gains[0].likely > 1, cases[i].helps);
	}
	loop.traits = HAS(CALLS);
	ck_assert_uint_eq(
		RUN(avx2, { "libm.so.6", "__sincos_fma", PLAIN, 450 }, { "own", "f", PLAIN, 50 }),
		0);
}
END_TEST

START_TEST(flags_that_the_code_has_are_not_offered_again)
{
	ck_assert_uint_eq(RUN(avx2, { "own", "f", BIT(SCALAR), 500 }), 1);
	ck_assert_str_has(first_advice(&avx2), "#pragma omp simd before");
	ck_assert_ptr_null(strstr(first_advice(&avx2), "-march"));
}
END_TEST

START_TEST(advice_is_in_the_language_of_the_code)
{
	loop.traits = HAS(SUMS);
	ck_assert_uint_eq(RUN(avx2, { "own", "__solver_MOD_norm", PLAIN, 500 }), 1);
	ck_assert_str_has(first_advice(&avx2), "!$omp simd reduction");
	ck_assert_uint_eq(RUN(avx2, { "own", "_ZN6solver4norm17h0123456789abcdefE", PLAIN, 500 }),
			  1);
	ck_assert_str_has(first_advice(&avx2), "chunks_exact");
	ck_assert_uint_eq(RUN(avx2, { "own", "main.norm", PLAIN, 500 }), 0);
}
END_TEST

START_TEST(code_made_at_run_time_gets_the_words_of_its_compiler)
{
	const struct runtime julia = { .scalar_advice = "Put @simd before the loop." };

	ck_assert_uint_eq(RUN(avx2, { "own", "f", BIT(SCALAR), 500 }), 1);
	times.files[0].generated = true;
	ck_assert_uint_eq(gains_find(&times, &avx2, &strings, gains), 0);
	times.functions[0].compiler = &julia;
	ck_assert_uint_eq(gains_find(&times, &avx2, &strings, gains), 1);
	ck_assert_str_eq(first_advice(&avx2), julia.scalar_advice);
	times.functions[0].library = true; /* As numba's is, which names no source. */
	ck_assert_uint_eq(gains_find(&times, &avx2, &strings, gains), 1);
	times.functions[0].site.file = string_intern(&strings, "/usr/share/julia/base/array.jl");
	ck_assert_uint_eq(gains_find(&times, &avx2, &strings, gains), 0);
	times.functions[0].library = false;
	times.functions[0].loops.votes[LOOP_RECURS] = 1;
	ck_assert(gains_find(&times, &avx2, &strings, gains) == 1 && gains[0].likely == 1);
}
END_TEST

START_TEST(installed_code_gets_a_better_build_or_nothing)
{
	ck_assert_uint_eq(RUN(avx2, { "polars.abi3.so", "ewm_mean", PLAIN, 500 }), 0);
	ck_assert_uint_eq(RUN(avx2, { "libfftw3f.so.3", "", SSE2, 500 }), 0);
	ck_assert_uint_eq(RUN(avx2, { "_multiarray_umath.so", "DOUBLE_log", 0, 50 },
			      { "libm.so.6", "log", PLAIN, 450 }),
			  0);
	ck_assert_uint_eq(RUN(avx2, { "libgromacs.so.8", "nbnxm_kernel", SSE2, 500 }), 1);
	ck_assert_int_eq(gains[0].reason, REASON_NARROW);
	ck_assert_str_has(first_advice(&avx2), "AVX2_256");
}
END_TEST

START_TEST(tuned_libraries_are_known_by_their_symbols_in_any_file)
{
	ck_assert_uint_eq(
		RUN(avx512, { "own-torch.so", "mkl_blas_avx2_sgemm_kernel_0", FMA256, 500 }), 0);
	ck_assert_uint_eq(
		RUN(avx512, { "own-libblas.so.3", "bli_dgemm_haswell_asm_6x8", FMA256, 500 }), 0);
	ck_assert_uint_eq(
		RUN(avx2, { "libtorch_cpu.so", "mkl_blas_def_sgemm_kernel_0", SSE2, 500 }), 1);
	ck_assert_str_has(first_advice(&avx2), "MKL_ENABLE_INSTRUCTIONS");
}
END_TEST

START_TEST(reference_blas_on_vectors_is_advice_with_a_modest_gain)
{
	struct library_time warned;

	loop.cycles = 1.5;
	ck_assert_uint_eq(RUN(avx2, { "libblas.so.3", "ddot_", PLAIN, 300 },
			      { "libblas.so.3", "daxpy_", PLAIN, 200 }),
			  1);
	ck_assert_int_eq(gains[0].reason, REASON_SLOW_LIBRARY);
	ck_assert_str_has(first_advice(&avx2), "OpenBLAS");
	ck_assert(gains[0].likely > 1.3 && gains[0].likely < 2.5);
	slow_libraries_measure(&times, &avx2, &warned);
	ck_assert_ptr_null(warned.library);
}
END_TEST

START_TEST(each_function_of_a_slow_library_gains_by_its_own_kind_of_work)
{
	loop.cycles = 1.5;
	RUN(avx2, { "libblas.so.3", "dgemm_", PLAIN, 500 });
	double of_matrices = gains[0].likely;

	RUN(avx2, { "libblas.so.3", "dgemv_", PLAIN, 500 });
	double of_vectors = gains[0].likely;

	ck_assert(of_matrices > 5 && of_vectors < 2.5);
	RUN(avx2, { "libblas.so.3", "dgemm_", PLAIN, 300 },
	    { "libblas.so.3", "dgemv_", PLAIN, 200 });
	ck_assert_double_eq_tol(gains[0].likely, 1 / (0.6 / of_matrices + 0.4 / of_vectors), 0.01);
}
END_TEST

START_TEST(no_doubling_is_offered_where_avx512_has_the_peak_of_avx2)
{
	const struct vector_unit zen4 = vector_unit_with_avx512(16);
	const struct vector_unit zen5 = vector_unit_with_avx512(32);

	ck_assert_uint_eq(RUN(zen4, { "own", "f", FMA256, 250 },
			      { "libopenblas.so", "dgemm_kernel_ZEN", FMA256, 500 }),
			  0);
	ck_assert_uint_eq(RUN(zen5, { "own", "f", FMA256, 500 },
			      { "libopenblas.so", "dgemm_kernel_ZEN", FMA256, 500 }),
			  2);
}
END_TEST

START_TEST(lists_go_by_the_likely_saving_and_not_by_the_bound)
{
	struct opportunities list = { .count = 0 };
	struct opportunities sum = { .count = 0 };

	opportunities_insert(
		&list,
		&(struct opportunity){ .function = 1, .gain_at_most = 8, .gain_likely = 1.25 });
	opportunities_insert(
		&list, &(struct opportunity){ .function = 2, .gain_at_most = 3, .gain_likely = 2 });
	opportunities_add(&sum, 100, &list, 100);
	ck_assert(list.items[0].function == 2 && sum.items[0].function == 2);
	ck_assert_double_eq_tol(opportunity_saving(&sum.items[0]), 0.25, 1e-9);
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
	   the_loop_decides_the_step_and_whether_anything_is_promised,
	   share_of_a_function_in_loops_that_resist_vectors_gains_nothing,
	   loop_that_was_not_replayed_is_listed_and_promised_nothing,
	   libm_is_judged_by_the_loop_that_calls_it,
	   each_function_of_a_slow_library_gains_by_its_own_kind_of_work,
	   flags_that_the_code_has_are_not_offered_again, advice_is_in_the_language_of_the_code,
	   code_made_at_run_time_gets_the_words_of_its_compiler,
	   installed_code_gets_a_better_build_or_nothing,
	   tuned_libraries_are_known_by_their_symbols_in_any_file,
	   reference_blas_on_vectors_is_advice_with_a_modest_gain,
	   no_doubling_is_offered_where_avx512_has_the_peak_of_avx2,
	   lists_go_by_the_likely_saving_and_not_by_the_bound,
	   jobs_gain_is_that_of_its_processes_weighed_by_their_time)
