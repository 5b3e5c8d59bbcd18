#include "daemon/rules/slow_library.h"
#include "tests/unit/daemon/rules/thresholds.h"

#include <vecmond/libraries.h>

static struct library_use use;

/* The process has run for so many seconds, at four samples each. */
static enum level level_of(uint64_t hit_seconds, uint64_t seconds, double recent_share, bool ended)
{
	struct thresholds thresholds = default_thresholds();

	use.time = (struct library_time){
		.library = libraries_find(UINT32_MAX, ROLE_SLOW),
		.ns = hit_seconds * NS_PER_S,
		.life = { (double)hit_seconds / (double)seconds, 4.0 * (double)seconds },
		.recent = { recent_share, 4.0 * (double)MIN(seconds, 30) },
	};
	return slow_library_diagnose(&use, ended, &thresholds).level;
}

START_TEST(warns_of_a_proven_share_that_has_lasted_and_is_slow_to_clear)
{
	use = (struct library_use){ 0 };
	ck_assert_int_eq(level_of(9, 10, 0.9, false), LEVEL_NONE);
	ck_assert_int_eq(level_of(11, 50, 0.22, false), LEVEL_NONE);
	ck_assert_int_eq(level_of(15, 50, 0.3, false), LEVEL_WARNING);
	ck_assert_int_eq(level_of(15, 60, 0.11, false), LEVEL_WARNING);
	ck_assert_int_eq(level_of(15, 70, 0.09, false), LEVEL_NONE);
}
END_TEST

START_TEST(recent_time_decides_whatever_the_whole_life_says)
{
	use = (struct library_use){ 0 };
	ck_assert_int_eq(level_of(11, 86400, 0.5, false), LEVEL_WARNING);
	ck_assert_int_eq(level_of(86400, 172800, 0.05, false), LEVEL_NONE);
	ck_assert_int_eq(level_of(86400, 172800, 0.05, true), LEVEL_NONE);
}
END_TEST

START_TEST(brief_spells_do_not_add_up_but_a_short_run_is_judged_at_its_end)
{
	use = (struct library_use){ 0 };
	for (uint64_t spell = 1; spell < 10; spell++) {
		ck_assert_int_eq(level_of(6 * spell, 120 * spell, 0.4, false), LEVEL_NONE);
		ck_assert_int_eq(level_of(6 * spell, 120 * spell + 60, 0.01, false), LEVEL_NONE);
	}
	use = (struct library_use){ 0 };
	ck_assert_int_eq(level_of(9, 10, 0.9, true), LEVEL_WARNING);
}
END_TEST

START_TEST(every_slow_library_has_words_that_fit_a_finding)
{
	for (const struct library *each = libraries; each < libraries + library_count; each++) {
		struct finding finding = { .evidence.time_share = 0.85 };

		ck_assert_ptr_nonnull(each->objects);
		if (each->role != ROLE_SLOW)
			continue;
		ck_assert(each->kernels && each->gain >= 1);
		snprintf(finding.evidence.after, sizeof(finding.evidence.after), "%s", each->title);
		word_slow_library(&finding);
		ck_assert_str_has(finding.summary, each->title);
		ck_assert_uint_lt(strlen(each->advice), sizeof(finding.advice));
	}
}
END_TEST

UNIT_SUITE("slow_library", warns_of_a_proven_share_that_has_lasted_and_is_slow_to_clear,
	   recent_time_decides_whatever_the_whole_life_says,
	   brief_spells_do_not_add_up_but_a_short_run_is_judged_at_its_end,
	   every_slow_library_has_words_that_fit_a_finding)
