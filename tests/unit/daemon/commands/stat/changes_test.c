#include "daemon/commands/stat/changes.h"

#include "daemon/formats/json/reader.h"
#include "tests/unit/unit.h"

#include <math.h>

static struct saved_run saved;
static struct run_summary now;
static struct changes changes;

/* One process, which spends a share of its time in solve() and the rest in another function. */
static void summarise(double seconds, double solve_share, const char *other, double flops,
		      struct run_summary *ret)
{
	char text[1024];

	snprintf(text, sizeof(text),
		 "{\"backend\": \"bpf\", \"elapsed_seconds\": %g, \"cpu_seconds\": %g,"
		 " \"operations\": {\"source\": \"estimated\", \"flops\": %g,"
		 " \"flops_per_cpu_second\": %g, \"error\": 0.1, \"coverage\": 1},"
		 " \"sampled_seconds\": 1, \"processes\": [{\"executable\": \"/opt/solver\","
		 " \"sampled_seconds\": 1, \"width_share\": {\"256\": %g},"
		 " \"functions\": [{\"function\": \"solve\", \"time_share\": %g},"
		 " {\"function\": \"%s\", \"time_share\": %g}]}]}",
		 seconds, seconds, flops, flops / seconds, solve_share, solve_share, other,
		 1 - solve_share);
	cJSON *root = cJSON_Parse(text);

	ck_assert_int_eq(run_summary_read(root, ret), 0);
	cJSON_Delete(root);
}

static void compare(void)
{
	struct comparison comparison = comparison_make(&saved, &now, &(struct baselines){ 0 });

	changes = changes_between(&comparison, &saved.summary.whole, &now.whole);
}

static const struct change *find(enum figure figure, const char *name)
{
	for (size_t i = 0; i < changes.count; i++)
		if (changes.items[i].figure == figure &&
		    (!name || strcmp(changes.items[i].name, name) == 0))
			return &changes.items[i];
	ck_abort_msg("no change of figure %d", figure);
}

static void finish(void)
{
	saved_run_done(&saved);
	run_summary_done(&now);
}

START_TEST(faster_function_leads_and_the_same_work_is_within_the_noise)
{
	summarise(20, 0.8, "read", 1e11, &saved.summary);
	summarise(8, 0.5, "read", 1.08e11, &now);
	compare();
	ck_assert(!find(FIGURE_CPU_TIME, NULL)->within_noise);
	ck_assert(find(FIGURE_FLOPS, NULL)->within_noise);
	ck_assert(!find(FIGURE_FLOP_RATE, NULL)->within_noise);
	ck_assert_str_eq(find(FIGURE_FUNCTION, NULL)->name, "solve");
	ck_assert_double_eq_tol(find(FIGURE_FUNCTION, "solve")->after, 4, 1e-9);
	ck_assert(!find(FIGURE_FUNCTION, "solve")->within_noise);
	ck_assert(find(FIGURE_FUNCTION, "read")->within_noise);
	finish();
}
END_TEST

START_TEST(shift_that_is_clear_in_a_long_run_is_noise_in_a_short_one)
{
	for (int seconds = 1; seconds <= 100; seconds *= 100) {
		summarise(seconds, 0.5, "read", 1e9, &saved.summary);
		summarise(seconds, 0.6, "read", 1e9, &now);
		compare();
		ck_assert_int_eq(find(FIGURE_WIDTH, "256")->within_noise, seconds == 1);
		ck_assert_int_eq(find(FIGURE_FUNCTION, "solve")->within_noise, seconds == 1);
		finish();
	}
}
END_TEST

START_TEST(function_that_a_run_does_not_list_has_only_a_bound_there)
{
	summarise(10, 0.5, "read", 1e9, &saved.summary);
	summarise(10, 0.5, "parse", 1e9, &now);
	compare();
	ck_assert(find(FIGURE_FUNCTION, "read")->after_is_bound);
	ck_assert(find(FIGURE_FUNCTION, "parse")->before_is_bound);
	ck_assert(!find(FIGURE_FUNCTION, "parse")->within_noise);
	finish();
}
END_TEST

START_TEST(members_of_the_wrong_type_are_unknown)
{
	cJSON *root =
		cJSON_Parse("{\"cpu_seconds\": \"1\", \"events\": [3, {\"name\": 4}],"
			    " \"processes\": [null, {\"sampled_seconds\": -1e999,"
			    " \"executable\": [], \"functions\": [{}, 5], \"operations\": 6}]}");

	ck_assert_int_eq(run_summary_read(root, &saved.summary), 0);
	cJSON_Delete(root);
	summarise(10, 0.5, "read", 1e9, &now);
	compare();
	ck_assert(isnan(find(FIGURE_CPU_TIME, NULL)->before));
	ck_assert(isnan(find(FIGURE_FLOPS, NULL)->before));
	ck_assert(!find(FIGURE_CPU_TIME, NULL)->within_noise);
	finish();
}
END_TEST

UNIT_SUITE("stat changes", faster_function_leads_and_the_same_work_is_within_the_noise,
	   shift_that_is_clear_in_a_long_run_is_noise_in_a_short_one,
	   function_that_a_run_does_not_list_has_only_a_bound_there,
	   members_of_the_wrong_type_are_unknown)
