#include "tests/unit/collectors/counters/rig.h"

#include <vecmond/task_counters.h>

/* selectors match the one precise event that should be open. */
static struct rig *assert_reaches(const char *script, int level, const char *native,
				  const char *selectors)
{
	struct rig *rig = rig_start(script);

	rig_read(rig, 1);
	ck_assert(rig->precise.up);
	ck_assert_int_eq(counters_report(rig->counters).pmus[0].precise_level, level);
	ck_assert_str_eq(rig_event(rig, "precise-cycles")->native, native);
	ck_assert_double_eq_tol(rig_value(rig, 0, "precise-cycles"), 1000, 10);
	ck_assert_uint_eq(scripted_perf_count(rig->perf, selectors), 1);
	return rig;
}

#define REFUSE_GENERIC                                                                             \
	"type=0 precise=3 open=EOPNOTSUPP\ntype=0 precise=2 open=EINVAL\ntype=0 precise=1 "        \
	"open=ENOENT\n"

START_TEST(skylake_leaves_the_substitute_to_the_kernel_and_level_3_to_perf)
{
	rig_x86("GenuineIntel", 6, 0x5e, "0");
	struct rig *rig = assert_reaches("", 2, "cycles:pp", "type=0 config=0 precise=2");

	ck_assert_uint_eq(scripted_perf_count(rig->perf, "precise=3"), 0);
	ck_assert_str_eq(rig->precise.problem.reason, "");
	rig_free(rig);
}
END_TEST

START_TEST(sandy_bridge_takes_generic_cycles_at_any_level_before_its_substitute)
{
	rig_x86("GenuineIntel", 6, 0x2a, "0");
	rig_free(assert_reaches(REFUSE_GENERIC "precise=1 open=0", 1, "cycles:p",
				"type=0 precise=1"));

	struct rig *rig = assert_reaches(REFUSE_GENERIC "precise=2 open=EOPNOTSUPP", 1,
					 "INST_RETIRED.PREC_DIST:inv:cmask=16:p",
					 "type=4 config=0x108001c0 precise=1");
	ck_assert_str_has(rig->precise.problem.reason, "refused precise generic cycles");
	rig_free(rig);
}
END_TEST

START_TEST(westmere_substitute_has_no_umask)
{
	rig_x86("GenuineIntel", 6, 0x2c, "0");
	rig_free(assert_reaches(REFUSE_GENERIC, 2, "INST_RETIRED.ANY:inv:cmask=16:pp",
				"config=0x108000c0"));
}
END_TEST

START_TEST(amd_leaves_ibs_to_perf)
{
	rig_x86("AuthenticAMD", 0x19, 0x01, "0");
	struct rig *rig = assert_reaches("", 0, "cycles", "type=0 config=0 precise=0");

	ck_assert_str_has(rig->precise.problem.reason, "IBS counter to perf");
	rig_free(rig);
}
END_TEST

START_TEST(task_does_not_get_ibs_whose_count_lags)
{
	rig_x86("AuthenticAMD", 0x19, 0x01, "0");
	struct rig *rig = rig_new("");
	const struct task_count *counts;
	struct task_counters *counters;
	struct problem problem;

	ck_assert_int_eq(task_counters_new(rig->host, scripted_perf_ops(rig->perf), &rig->settings,
					   (const char *[]){ "cycles:p" }, 1, &problem, &counters),
			 0);
	task_counters_attach(counters, getpid(), false);
	task_counters_read(counters, &counts);
	ck_assert_str_eq(counts[0].event.native, "cycles");
	task_counters_free(counters);
	rig_free(rig);
}
END_TEST

START_TEST(intel_counts_plain_cycles_without_pebs)
{
	rig_x86("GenuineIntel", 6, 0x8f, "0");
	struct rig *rig = assert_reaches(REFUSE_GENERIC, 0, "cycles", "type=0 config=0 precise=0");
	ck_assert_str_has(rig->precise.problem.reason, "refused every precise level");
	rig_free(rig);
}
END_TEST

START_TEST(arm_reports_level_0_although_it_would_accept_any)
{
	rig_arm(0xd0c);
	struct rig *rig = assert_reaches("", 0, "cycles", "type=0 config=0 precise=0");

	ck_assert_str_has(rig->precise.problem.reason, "no precise mode");
	rig_free(rig);
}
END_TEST

START_TEST(lack_of_privilege_ends_the_ladder_at_once)
{
	rig_x86("GenuineIntel", 6, 0x5e, "0");
	struct rig *rig = rig_start("precise=2 open=EACCES");

	rig_read(rig, 1);
	ck_assert(!rig->precise.up);
	ck_assert_str_has(rig->precise.problem.reason, "CAP_PERFMON");
	ck_assert_int_eq(counters_report(rig->counters).pmus[0].precise_level, -1);
	ck_assert_ptr_null(rig_count(rig, 0, "precise-cycles"));
	rig_free(rig);
}
END_TEST

UNIT_SUITE("precise", skylake_leaves_the_substitute_to_the_kernel_and_level_3_to_perf,
	   sandy_bridge_takes_generic_cycles_at_any_level_before_its_substitute,
	   westmere_substitute_has_no_umask, amd_leaves_ibs_to_perf,
	   intel_counts_plain_cycles_without_pebs, task_does_not_get_ibs_whose_count_lags,
	   arm_reports_level_0_although_it_would_accept_any,
	   lack_of_privilege_ends_the_ladder_at_once)
