#include "daemon/analysis/job_account.h"
#include "tests/unit/daemon/analysis/job_rig.h"
#include "tests/unit/unit.h"

static unsigned series_of(struct job_rig *rig, uint32_t uid)
{
	unsigned count = 0;

	job_rig_find(rig, "");
	for (size_t i = 0; i < rig->snapshot.job_count; i++)
		count += rig->snapshot.jobs[i].uid == uid && rig->snapshot.jobs[i].has_series;
	return count;
}

/* Jobs that are a minute old, and go on running. */
static void start(struct job_rig *rig, uint32_t uid, unsigned count)
{
	while (count-- > 0) {
		struct rig_task task = job_rig_task(rig, (unsigned)rig->last_inode, uid);

		job_rig_run(rig, &task, 1, 60);
	}
}

START_TEST(series_last_from_the_first_minute_until_ten_minutes_after_the_end)
{
	JOB_RIG(rig);
	struct rig_task brief = job_rig_task(rig, 80, ADA);

	rig->jobs.series.limit = 8;
	job_rig_run(rig, &brief, 1, 59);
	job_rig_end(rig, &brief);
	job_rig_pass(rig, 5);
	ck_assert_uint_eq(series_of(rig, ADA), 0);

	struct rig_task task = job_rig_task(rig, 81, ADA);
	job_rig_run(rig, &task, 1, 60);
	ck_assert_uint_eq(series_of(rig, ADA), 1);
	job_rig_end(rig, &task);
	job_rig_pass(rig, 599);
	ck_assert_uint_eq(series_of(rig, ADA), 1);
	job_rig_pass(rig, 2);
	ck_assert_uint_eq(series_of(rig, ADA), 0);
}
END_TEST

START_TEST(series_are_bounded_and_shared_fairly)
{
	JOB_RIG(rig);

	rig->jobs.series.limit = 8;
	start(rig, ADA, 12);
	ck_assert_uint_eq(series_of(rig, ADA), 8);
	ck_assert_uint_eq(rig->snapshot.status.overflows[LIMIT_JOB_SERIES], 4);
	start(rig, BOB, 6);
	ck_assert(series_of(rig, ADA) == 4 && series_of(rig, BOB) == 4);
	ck_assert_msg(job_rig_find(rig, "0")->has_series, "the oldest job lost its series");

	rig->jobs.series.limit = 0;
	job_rig_pass(rig, 1);
	ck_assert_uint_eq(series_of(rig, ADA) + series_of(rig, BOB), 0);
}
END_TEST

UNIT_SUITE("job_series", series_last_from_the_first_minute_until_ten_minutes_after_the_end,
	   series_are_bounded_and_shared_fairly)
