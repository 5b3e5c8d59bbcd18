#include "daemon/commands/job/kept_records.h"
#include "daemon/formats/json/json.h"
#include "daemon/formats/json/parts.h"
#include "tests/unit/unit.h"

#include <vecmond/text.h>

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

#define JOBS ".local/state/vecmond/jobs/"

static void keep(const char *id, enum verdict verdict)
{
	CLEANUP(string_table_done) struct string_table strings = { 0 };
	struct job_record job = { .job = string_intern(&strings, id),
				  .started_ns = NS_PER_S,
				  .verdict = verdict };
	struct json_builder json = json_start();
	struct problem problem;

	json_put_job(&json, &strings, &job);
	CLEANUP(cJSON_Deletep) cJSON *record = json_finish(&json);
	setenv("HOME", unit_folder(), 1);
	ck_assert_int_eq(kept_records_add(id, record, verdict == VERDICT_SICK, &problem), 0);
}

static size_t count_kept(const char *id)
{
	CLEANUP(string_table_done) struct string_table strings = { 0 };
	static struct kept_records kept;

	kept_records_read(id, &strings, &kept);
	return kept.count;
}

static const char *in_home(const char *name)
{
	static char path[PATH_MAX];

	TEXT_FORMAT(path, "%s/%s", unit_folder(), name);
	return path;
}

START_TEST(record_is_private_and_its_id_is_no_path)
{
	struct stat status;

	umask(0);
	keep("../x", VERDICT_HEALTHY);
	ck_assert_uint_eq(count_kept("../x"), 1);
	ck_assert_int_eq(stat(in_home(JOBS "%2E%2E%2Fx/0.json"), &status), 0);
	ck_assert_uint_eq(status.st_mode & 0777, 0600);
	ck_assert_int_eq(stat(in_home(JOBS), &status), 0);
	ck_assert_uint_eq(status.st_mode & 0777, 0700);
}
END_TEST

START_TEST(healthy_nodes_leave_room_for_sick_ones_within_the_bound)
{
	for (int node = 0; node < 2 * KEPT_RECORDS_MAX; node++)
		keep("81", VERDICT_HEALTHY);
	ck_assert_uint_eq(count_kept("81"), KEPT_RECORDS_MAX / 2);
	for (int node = 0; node < 2 * KEPT_RECORDS_MAX; node++)
		keep("81", VERDICT_SICK);
	ck_assert_uint_eq(count_kept("81"), KEPT_RECORDS_MAX);
}
END_TEST

START_TEST(oldest_job_makes_room)
{
	char id[DECIMAL_SIZE];

	for (unsigned job = 1; job < KEPT_JOBS_MAX; job++)
		keep(text_decimal(id, job, 0), VERDICT_HEALTHY);
	keep("old", VERDICT_HEALTHY);
	ck_assert_int_eq(utimensat(AT_FDCWD, in_home(JOBS "old"), (struct timespec[2]){ 0 }, 0), 0);
	ck_assert_uint_eq(count_kept("old"), 1);

	keep("new", VERDICT_HEALTHY);
	ck_assert_int_ne(access(in_home(JOBS "old"), F_OK), 0);
	ck_assert_uint_eq(count_kept("1") + count_kept("new"), 2);
}
END_TEST

START_TEST(damaged_record_or_a_pipe_costs_no_other)
{
	keep("81", VERDICT_HEALTHY);
	unit_write(JOBS "81/1.json", "{\"job\":\"81\",");
	ck_assert_int_eq(mkfifo(in_home(JOBS "81/2.json"), 0600), 0);
	keep("81", VERDICT_HEALTHY);
	ck_assert_uint_eq(count_kept("81"), 2);
}
END_TEST

UNIT_SUITE("kept_records", record_is_private_and_its_id_is_no_path,
	   healthy_nodes_leave_room_for_sick_ones_within_the_bound, oldest_job_makes_room,
	   damaged_record_or_a_pipe_costs_no_other)
