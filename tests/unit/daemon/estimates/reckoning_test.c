#include "daemon/estimates/reckoning.h"
#include "daemon/estimates/try_choice.h"
#include "tests/unit/daemon/profiles/table_rig.h"

#include <math.h>

#define PEAK 100e9
#define SELF 1
#define OTHER_RANK 2
#define FAILS (-1)

static struct try_log tries;
static struct reckoning reckoning = { .process = SELF };

static struct timed_function *function_called(const char *name)
{
	for (size_t i = 0; i < times.function_count; i++)
		if (strcmp(string_get(&strings, times.functions[i].name), name) == 0)
			return &times.functions[i];
	ck_abort_msg("no function %s", name);
	return NULL;
}

/* Of `try`, it sets only the place, the process and the rate. */
static void add_tries(struct try try, uint64_t process, const char *name, double flops_per_second,
		      unsigned count)
{
	const struct timed_function *function = function_called(name);
	struct code_location location =
		function_times_locate(&times, function->file, function->start + 8);

	try.place = code_place_of(&location, process);
	try.process = process;
	try.per_second[OPERATION_FLOPS] = try.per_second[RATE_PEAK_FLOPS] =
		(float)fmax(flops_per_second, 0);
	while (count-- > 0)
		try_log_add(&tries, &try);
}

static void try_as(uint64_t process, const char *name, double flops_per_second, unsigned count)
{
	add_tries((struct try){ .counted = flops_per_second >= 0 }, process, name, flops_per_second,
		  count);
}

static void try_within_call(const char *name, double flops_per_second, unsigned count)
{
	add_tries((struct try){ .counted = flops_per_second >= 0, .within_call = true }, SELF, name,
		  flops_per_second, count);
}

static struct operations life(bool settle)
{
	return reckon(&reckoning, &tries, &times, PEAK, settle).life;
}

static struct try_choice choice_in(const char *name)
{
	const struct timed_function *function = function_called(name);
	struct code_location location =
		function_times_locate(&times, function->file, function->start + 8);

	return try_choose(&reckoning, &tries, &times, &location);
}

static void clear(void)
{
	try_log_done(&tries);
	table_clear();
}

START_TEST(each_function_gets_its_own_rate_also_from_another_rank)
{
	TABLE_FILL({ "app", "dense", FMA256, 40 }, { "app", "sparse", SSE2, 32 },
		   { NULL, NULL, 0, 8 });
	try_as(OTHER_RANK, "dense", 40e9, 3);
	try_as(SELF, "sparse", 1e9, 9);
	struct operations total = life(false);

	ck_assert_double_eq_tol(operations_count(&total, OPERATION_FLOPS), 408e9, 1e6);
	ck_assert_double_eq(operations_coverage(&total, OPERATION_FLOPS), 1);
	ck_assert_double_eq_tol(operations_peak_share(&total), 408e9 / 20 / PEAK, 1e-6);
	ck_assert_double_eq_tol(function_called("sparse")->flops_per_cpu_second, 1e9, 1e3);
	clear();
}
END_TEST

START_TEST(code_that_mostly_fails_or_is_never_tried_is_not_covered)
{
	TABLE_FILL({ "app", "good", FMA256, 60 }, { "app", "bad", SSE2, 20 },
		   { "app", "untried", SSE2, 20 });
	try_as(SELF, "good", 2e9, 10);
	try_as(SELF, "bad", 50e9, 4);
	try_as(SELF, "bad", FAILS, 5);
	struct operations total = life(false);

	ck_assert_double_eq_tol(operations_count(&total, OPERATION_FLOPS), 30e9, 1e5);
	ck_assert_double_eq_tol(operations_coverage(&total, OPERATION_FLOPS), 0.6, 1e-9);
	ck_assert_double_eq(function_called("bad")->flops_per_cpu_second, 0);
	clear();
}
END_TEST

START_TEST(tries_that_run_past_the_end_of_a_call_are_excused_and_give_their_first_halves)
{
	TABLE_FILL({ "numpy", "add", FMA256, 40 });
	try_within_call("add", 1e9, 4);
	try_as(SELF, "add", FAILS, 20);
	add_tries((struct try){ .has_first_half = true }, SELF, "add", 2e9, 4);
	ck_assert_double_eq_tol(life(false).counts[OPERATION_FLOPS], 15e9, 1e5);

	/* These show that the calls are too short, and that the four agreed by chance. */
	try_within_call("add", FAILS, 2);
	ck_assert_double_eq(life(false).covered_seconds, 0);
	clear();
}
END_TEST

START_TEST(flops_that_are_met_beside_code_with_no_arithmetic_count)
{
	TABLE_FILL({ "blas", "kernel", FMA256, 36 }, { "blas", "copy", 0, 4 });
	try_as(SELF, "kernel", 10e9, 20);
	try_as(SELF, "copy", 4e9, 2);
	try_as(SELF, "copy", FAILS, 6);
	ck_assert_double_eq_tol(life(false).counts[OPERATION_FLOPS], 91e9, 1e5);
	clear();
}
END_TEST

START_TEST(a_rare_function_keeps_its_tries_among_the_many_of_another)
{
	TABLE_FILL({ "app", "common", FMA256, 95 }, { "lib", "rare", SSE2, 5 });
	for (unsigned round = 0; round < TRIES_FOR_A_RATE; round++) {
		try_as(SELF, "rare", 1e9, 1);
		try_as(SELF, "common", 9e9, TRIES_KEPT);
	}
	life(false);
	ck_assert_double_eq_tol(function_called("rare")->flops_per_cpu_second, 1e9, 1e3);
	clear();
}
END_TEST

START_TEST(costly_and_hopeless_functions_leave_tries_to_the_others)
{
	TABLE_FILL({ "app", "costly", SSE2, 40 }, { "app", "hopeless", SSE2, 40 },
		   { "app", "new", SSE2, 20 });
	add_tries((struct try){ .counted = true, .cost_ns = 5e6F }, SELF, "costly", 1e9, 3);
	try_within_call("hopeless", FAILS, 6);
	ck_assert_double_eq_tol(choice_in("costly").chance, 0.1, 1e-6);
	ck_assert_double_eq_tol(choice_in("hopeless").chance, 0.1, 1e-6);
	ck_assert_double_eq(choice_in("new").chance, 1);
	clear();
}
END_TEST

START_TEST(a_hot_function_that_ran_out_of_steps_gets_more)
{
	TABLE_FILL({ "app", "hot", SSE2, 90 }, { "app", "minor", SSE2, 10 });
	ck_assert_uint_eq(choice_in("hot").order.steps_max, REPLAY_STEPS_DEFAULT);
	add_tries((struct try){ .needs_more_steps = true }, SELF, "hot", FAILS, 1);
	add_tries((struct try){ .needs_more_steps = true }, SELF, "minor", FAILS, 1);
	ck_assert_uint_gt(choice_in("hot").order.steps_max, REPLAY_STEPS_DEFAULT);
	ck_assert_uint_eq(choice_in("minor").order.steps_max, REPLAY_STEPS_DEFAULT);
	clear();
}
END_TEST

START_TEST(small_functions_are_pooled_by_the_tries_of_their_own_process)
{
	TABLE_FILL({ "libm", "a", SSE2, 12 }, { "libm", "b", SSE2, 12 }, { "libm", "c", SSE2, 12 },
		   { "libm", "d", SSE2, 1 });
	try_as(SELF, "a", 1e9, 1);
	try_as(SELF, "b", 2e9, 1);
	try_as(OTHER_RANK, "c", 9e9, 1);
	ck_assert_double_eq(life(false).covered_seconds, 0);

	try_as(SELF, "c", 3e9, 1);
	struct operations total = life(false);

	ck_assert_double_eq_tol(operations_count(&total, OPERATION_FLOPS), 37 * 0.25 * 2e9, 1e5);
	ck_assert_double_gt(operations_error(&total, OPERATION_FLOPS), 0.5);
	clear();
}
END_TEST

START_TEST(a_short_wide_function_with_no_rate_widens_the_error)
{
	TABLE_FILL({ "app", "dense", FMA256, 12 }, { "app", "slow", BIT(SCALAR), 188 });
	try_as(SELF, "slow", 1e9, 20);
	struct operations total = life(false);

	ck_assert_double_gt(operations_coverage(&total, OPERATION_FLOPS), 0.9);
	ck_assert_double_gt(operations_error(&total, OPERATION_FLOPS), 0.5);
	clear();
}
END_TEST

START_TEST(a_new_rate_leaves_settled_work_as_it_was)
{
	const struct work solve = { "app", "solve", FMA256, 40 };

	table_fill(&solve, 1);
	try_as(SELF, "solve", 10e9, 20);
	ck_assert_double_eq_tol(life(true).counts[OPERATION_FLOPS], 100e9, 1e5);

	for (unsigned i = 0; i < 40; i++)
		table_sample(&solve, function_called("solve")->start - load_address);
	try_as(SELF, "solve", 1e9, TRIES_IN_A_RATE);
	ck_assert_double_eq_tol(life(false).counts[OPERATION_FLOPS], 110e9, 1e5);
	ck_assert_double_eq_tol(function_called("solve")->flops_per_cpu_second, 1e9, 1e3);
	clear();
}
END_TEST

START_TEST(the_stated_error_holds_nine_times_in_ten)
{
	uint64_t seed = 1;
	unsigned held = 0;

	TABLE_FILL({ "app", "solve", FMA256, 40 });
	for (unsigned run = 0; run < 1000; run++) {
		tries.added = tries.kept = 0;
		for (unsigned i = 0; i < TRIES_FOR_A_RATE + run % 10; i++)
			try_as(SELF, "solve", 5e9 + (double)(unit_random(&seed) % 10001) * 1e6, 1);

		struct operations total = life(false);
		held += fabs(total.counts[OPERATION_FLOPS] - 100e9) <=
			total.margins[OPERATION_FLOPS];
	}
	ck_assert_uint_ge(held, 900);
	ck_assert_uint_lt(held, 990);
	clear();
}
END_TEST

UNIT_SUITE("reckoning", each_function_gets_its_own_rate_also_from_another_rank,
	   code_that_mostly_fails_or_is_never_tried_is_not_covered,
	   tries_that_run_past_the_end_of_a_call_are_excused_and_give_their_first_halves,
	   flops_that_are_met_beside_code_with_no_arithmetic_count,
	   a_rare_function_keeps_its_tries_among_the_many_of_another,
	   costly_and_hopeless_functions_leave_tries_to_the_others,
	   a_hot_function_that_ran_out_of_steps_gets_more,
	   small_functions_are_pooled_by_the_tries_of_their_own_process,
	   a_short_wide_function_with_no_rate_widens_the_error,
	   a_new_rate_leaves_settled_work_as_it_was, the_stated_error_holds_nine_times_in_ten)
