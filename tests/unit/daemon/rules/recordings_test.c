/* Plays the recordings of real programs to the rules, at the default settings.
 * tests/recordings/README.md says what the files are, and how to add to them. */
#include "daemon/rules/kinds.h"
#include "tests/recordings/playback.h"
#include "tests/unit/unit.h"

#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <glob.h>

#define PLAYS 21 /* Of each recording, with ticks that fall on other samples. */
#define RUN_SECONDS 60
#define EARLY_SECONDS 25 /* Before a program changes. */
#define DAY_SECONDS 86400
#define DETECTION_SECONDS 30

/* The rules are asked this often during a burst, so times that differ by less are the same. */
#define RESOLUTION_SECONDS 0.1

struct run {
	char name[64];
	char label[16]; /* healthy, on-purpose, doubtful or sick */
	char kind[16];
	char severity[16];
	char object[64];
	char path[512];
	struct recording recording;
	struct playback_plan plan;
};

static bool is(const struct run *run, const char *label)
{
	return strcmp(run->label, label) == 0;
}

static bool is_correct(const struct run *run)
{
	return is(run, "healthy") || is(run, "on-purpose");
}

static struct playback_plan plan_for(const struct run *run, const struct settings *settings)
{
	struct playback_plan plan = { .settings = settings,
				      .seconds = RUN_SECONDS,
				      .early_seconds = EARLY_SECONDS };

	if (is(run, "sick")) {
		plan.until_kind = TEXT_LOOKUP(kind_names, run->kind);
		plan.until_level = LEVEL_INFO + TEXT_LOOKUP(severity_names, run->severity);
		plan.has_fast_math_library = plan.until_kind == KIND_FP_MODE;
	}
	return plan;
}

static void check_on_each_cpu(struct run *run, void (*check)(struct run *))
{
	struct playback_plan plan = run->plan;
	glob_t files;

	TEXT_FORMAT(run->path, "%s/tests/recordings/*/%s.gz", unit_source_folder(), run->name);
	ck_assert_msg(glob(run->path, 0, NULL, &files) == 0, "%s is not recorded", run->name);
	for (size_t i = 0; i < files.gl_pathc; i++) {
		TEXT_COPY(run->path, files.gl_pathv[i]);
		ck_assert_msg(recording_read(run->path, &run->recording), "%s", run->path);
		run->plan = plan;
		check(run);
		recording_done(&run->recording);
	}
	globfree(&files);
}

static void check_runs(bool (*is_wanted)(const struct run *), void (*check)(struct run *))
{
	CLEANUP(settings_freep) struct settings *settings = NULL;
	struct settings_origin defaults = { .path = "/dev/null" };
	struct problem problem;
	unsigned checked = 0;
	struct run run;

	ck_assert_int_eq(settings_load(&defaults, &problem, &settings), 0);
	TEXT_FORMAT(run.path, "%s/tests/recordings/labels", unit_source_folder());
	CLEANUP(fclosep) FILE *labels = fopen(run.path, "re");
	ck_assert_ptr_nonnull(labels);
	while (fscanf(labels, "%63s %15s %15s %15s %63s", run.name, run.label, run.kind,
		      run.severity, run.object) == 5) {
		if (!is_wanted(&run))
			continue;
		run.plan = plan_for(&run, settings);
		check_on_each_cpu(&run, check);
		checked++;
	}
	ck_assert(feof(labels) && checked > 0);
}

/* Fails on any alert but for the fault that the run has. */
static struct playback_result play(struct run *run)
{
	run->plan.seed++;

	struct playback_result result = playback(&run->recording, &run->plan);
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (result.worst[kind] > LEVEL_INFO && strcmp(run->kind, kind_names[kind]) != 0)
			ck_abort_msg("%s: a false %s alert, with the seed %d", run->path,
				     kind_names[kind], (int)run->plan.seed);
	return result;
}

static bool was_found(const struct run *run, const struct playback_result *result)
{
	return result->worst[run->plan.until_kind] >= run->plan.until_level;
}

static void check_correct(struct run *run)
{
	unsigned healthy = 0;

	for (int i = 0; i < PLAYS; i++)
		healthy += play(run).is_healthy;
	/* These come closest to an alert, and a false one may show in only one play of 50. */
	for (int i = 0; is(run, "on-purpose") && i < 4 * PLAYS; i++)
		play(run);
	/* The verdict is `unknown` for a moment whenever a burst looks into something. */
	ck_assert_msg(!is(run, "healthy") || healthy >= PLAYS * 3 / 4, "%s: healthy in %u plays",
		      run->path, healthy);
}

START_TEST(correct_programs_get_no_alert)
{
	check_runs(is_correct, check_correct);
}
END_TEST

static bool has_symptoms(const struct recording *recording)
{
	for (size_t i = recording->part_starts[1]; i < recording->count; i++) {
		const struct observation *seen = &recording->samples[i].seen;

		if (seen->nan.lanes || seen->inf.lanes || seen->denormal.lanes ||
		    seen->dirty_upper || seen->mode)
			return true;
	}
	return false;
}

/* Work in which no sample shows anything gives the rules nothing to add up, however long. */
static void check_for_a_day(struct run *run)
{
	run->plan.seconds = has_symptoms(&run->recording) ? DAY_SECONDS : RUN_SECONDS;
	run->plan.block_seconds = 1;
	play(run);
}

START_TEST(correct_programs_get_no_alert_in_a_cpu_day_each)
{
	check_runs(is_correct, check_for_a_day);
}
END_TEST

/* The median time that the first release took on the same recording, if that is on file. */
static double released_seconds(const struct run *run)
{
	char path[sizeof(run->path)], name[64], seconds[16];

	TEXT_FORMAT(path, "%.*s/released", (int)(strrchr(run->path, '/') - run->path), run->path);
	CLEANUP(fclosep) FILE *file = fopen(path, "re");
	while (file && fscanf(file, "%63s %15s", name, seconds) == 2)
		if (strcmp(name, run->name) == 0)
			return strtod(seconds, NULL);
	return DETECTION_SECONDS;
}

static bool is_sick(const struct run *run)
{
	return is(run, "sick");
}

static void check_sick(struct run *run)
{
	double due_seconds = released_seconds(run) + RESOLUTION_SECONDS;
	bool has_site = strcmp(run->object, "-") != 0 && kinds[run->plan.until_kind].family;
	unsigned in_time = 0;

	for (int i = 0; i < PLAYS; i++) {
		struct playback_result result = play(run);

		ck_assert_msg(was_found(run, &result), "%s: missed", run->path);
		ck_assert_msg(!has_site || strstr(result.object, run->object), "%s: blames %s",
			      run->path, result.object);
		in_time += result.seconds <= due_seconds;
	}
	ck_assert_msg(in_time > PLAYS / 2, "%s: found within %.1f s in only %u plays", run->path,
		      due_seconds, in_time);
}

START_TEST(faults_are_found_no_later_than_the_first_release_found_them)
{
	check_runs(is_sick, check_sick);
}
END_TEST

static bool has_bad_rows(const struct run *run)
{
	return strcmp(run->name, "numpy-empty-rows-later") == 0;
}

static void check_early_fault(struct run *run)
{
	run->plan.early_seconds = 15;
	check_sick(run);
}

START_TEST(nans_that_begin_after_15_seconds_and_go_into_a_matrix_product_warn)
{
	check_runs(has_bad_rows, check_early_fault);
}
END_TEST

static bool is_doubtful(const struct run *run)
{
	return is(run, "doubtful");
}

static double healthy_share(struct run *run)
{
	double seconds = 0;

	for (int i = 0; i < PLAYS; i++) {
		run->plan.seed++;
		seconds += playback(&run->recording, &run->plan).healthy_seconds;
	}
	return seconds / (PLAYS * RUN_SECONDS);
}

static void check_doubtful(struct run *run)
{
	ck_assert_msg(healthy_share(run) == 0, "%s: called healthy", run->path);

	/* An overflow passes for a distance while no sample falls near its one multiply. */
	run->plan.skewed = true;
	ck_assert_msg(healthy_share(run) < 0.05, "%s: called healthy when skewed", run->path);
}

START_TEST(fault_that_samples_cannot_prove_is_never_called_healthy)
{
	check_runs(is_doubtful, check_doubtful);
}
END_TEST

/* A fault that costs time is defined by where samples land, so only the others can be skewed. */
static bool is_about_values(const struct run *run)
{
	return is_correct(run) || strcmp(run->kind, "nan") == 0 || strcmp(run->kind, "inf") == 0;
}

static void check_skewed(struct run *run)
{
	unsigned missed = 0;

	run->plan.skewed = true;
	for (int i = 0; i < PLAYS; i++) {
		struct playback_result result = play(run);

		missed += !was_found(run, &result);
	}
	ck_assert_msg(missed == 0, "%s: missed in %u plays", run->path, missed);
}

START_TEST(verdicts_do_not_hang_on_which_instructions_get_the_samples)
{
	check_runs(is_about_values, check_skewed);
}
END_TEST

UNIT_SUITE("recordings", correct_programs_get_no_alert,
	   correct_programs_get_no_alert_in_a_cpu_day_each,
	   faults_are_found_no_later_than_the_first_release_found_them,
	   nans_that_begin_after_15_seconds_and_go_into_a_matrix_product_warn,
	   fault_that_samples_cannot_prove_is_never_called_healthy,
	   verdicts_do_not_hang_on_which_instructions_get_the_samples)
