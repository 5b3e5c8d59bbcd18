#include "daemon/rules/slow_library.h"
#include "tests/unit/daemon/rules/thresholds.h"

#include <vecmond/libraries.h>

static struct library_use use;

static enum level level_of(uint64_t hit_seconds, uint64_t seconds, bool ended)
{
	struct thresholds thresholds = default_thresholds();
	struct diagnosis diagnosis = { .level = LEVEL_NONE };

	use = (struct library_use){ .library = library_called("the reference BLAS"),
				    .samples = 4 * seconds,
				    .hits = 4 * hit_seconds,
				    .ns = seconds * NS_PER_S,
				    .hit_ns = hit_seconds * NS_PER_S,
				    .raised = use.raised };
	slow_library_diagnose(&use, ended, &thresholds, &diagnosis);
	return diagnosis.level;
}

START_TEST(warns_of_a_proven_share_that_has_lasted_and_is_slow_to_clear)
{
	ck_assert_int_eq(level_of(9, 10, false), LEVEL_NONE);
	ck_assert_int_eq(level_of(11, 50, false), LEVEL_NONE);
	ck_assert_int_eq(level_of(15, 50, false), LEVEL_WARNING);
	ck_assert_int_eq(level_of(15, 140, false), LEVEL_WARNING);
	ck_assert_int_eq(level_of(15, 160, false), LEVEL_NONE);
	ck_assert_int_eq(level_of(9, 10, true), LEVEL_WARNING);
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
		ck_assert_str_eq(finding.advice, each->advice);
	}
}
END_TEST

UNIT_SUITE("slow_library", warns_of_a_proven_share_that_has_lasted_and_is_slow_to_clear,
	   every_slow_library_has_words_that_fit_a_finding)
