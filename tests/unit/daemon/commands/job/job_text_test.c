#include "daemon/commands/job/job_text.h"
#include "tests/unit/unit.h"

#include <vecmond/job.h>

#define HOUR_NS (3600 * NS_PER_S)

static struct string_table strings;

static string_id name(const char *text)
{
	return string_intern(&strings, text);
}

static struct job_record ended_job(void)
{
	return (struct job_record){ .job = name("81"),
				    .user = name("ml"),
				    .started_ns = 1,
				    .ended_ns = 2 * HOUR_NS,
				    .elapsed_ns = 2 * HOUR_NS,
				    .verdict = VERDICT_HEALTHY,
				    .cpu_is_exact = true };
}

static char *text_of(const struct job_record *job)
{
	char *text;
	size_t size;
	FILE *stream = open_memstream(&text, &size);

	job_print(&strings, job, stream);
	fclose(stream);
	string_table_done(&strings);
	strings = (struct string_table){ 0 };
	return text;
}

static void assert_says(const char *text, const char *words, unsigned times)
{
	unsigned found = 0;

	for (const char *at = text; (at = strstr(at, words)); at++)
		found++;
	ck_assert_msg(found == times, "\"%s\" stands %u times in:\n%s", words, found, text);
}

START_TEST(account_says_where_the_core_hours_went)
{
	struct job_record job = ended_job();

	job.cores = job.physical_cores = 16;
	job.busiest_cores = 12;
	job.cpu_ns = 24 * HOUR_NS;
	job.idle_ns = 8 * HOUR_NS;
	job.activity.ns[ACTIVITY_WAITING] = 10 * HOUR_NS;
	job.activity.ns[ACTIVITY_OTHER] = 3 * HOUR_NS;
	job.activity.ns[ACTIVITY_VECTOR] = 11 * HOUR_NS;
	job.operations = (struct operations){ .counts[OPERATION_FLOPS] = 38e9 * 7200,
					      .peak_seconds = 1.6 * 3600,
					      .cpu_seconds = 24 * 3600,
					      .estimated_seconds = 24 * 3600,
					      .float_seconds = 1,
					      .covered_seconds = 1 };
	job.functions.items[job.functions.count++] = (struct hot_function){
		{ .function = name("relax"), .file = name("/src/solve.f90"), .line = 88 },
		.time_share = 0.45
	};

	CLEANUP(freep) char *text = text_of(&job);
	assert_says(
		text,
		"job 81 of ml: no fault. 38.0 GFLOP/s (estimated), 5% of the peak of its 16 cores\n"
		"Given 16 cores for 2.0 h: 32.0 core-hours\n"
		"  idle            8.0   25%   4 cores were unused even at its busiest\n"
		"  waiting        10.0   31%\n"
		"  other code      3.0    9%\n"
		"  vector code    11.0   34%   at 15% of peak; most in relax (solve.f90:88)\n",
		1);
}
END_TEST

START_TEST(job_with_a_slow_library_is_slow_and_is_told_so_once)
{
	struct job_record job = ended_job();

	job.verdict = VERDICT_SICK;
	job.findings[job.finding_count++] = (struct job_finding){ .kind = KIND_FALLBACK,
								  .severity = SEVERITY_WARNING,
								  .summary = name("is slow"),
								  .advice = name("Use OpenBLAS.") };
	job.opportunities.items[job.opportunities.count++] = (struct opportunity){
		.reason = REASON_SLOW_LIBRARY, .advice = name("Use OpenBLAS."), .gain_at_most = 9
	};

	CLEANUP(freep) char *text = text_of(&job);
	assert_says(text, "job 81 of ml: slow, with no sign of wrong results\n", 1);
	assert_says(text, "OpenBLAS.", 1);
	assert_says(text, "had a fault", 0);
}
END_TEST

START_TEST(sick_time_is_given_in_hours_and_as_a_share)
{
	struct job_record job = ended_job();

	job.verdict = VERDICT_SICK;
	job.cpu_ns = 71 * HOUR_NS;
	job.sick_ns = 97 * HOUR_NS / 2;
	job.findings[job.finding_count++] = (struct job_finding){ .severity = SEVERITY_WARNING,
								  .outcome = OUTCOME_RECOVERED,
								  .silenced = true };

	CLEANUP(freep) char *text = text_of(&job);
	assert_says(text, "job 81 of ml: sick: its arithmetic had a fault\n", 1);
	assert_says(text, "48.5 h of its 71.0 h of CPU time, or 68%", 1);
	assert_says(text, "It recovered. It was silenced.", 1);
}
END_TEST

UNIT_SUITE("job_text", account_says_where_the_core_hours_went,
	   job_with_a_slow_library_is_slow_and_is_told_so_once,
	   sick_time_is_given_in_hours_and_as_a_share)
