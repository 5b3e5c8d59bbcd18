#include "daemon/commands/job/host_differences.h"

#include <vecmond/text.h>

#include <errno.h>
#include <math.h>

/* Of the time given. One core sampled for a minute at 4 Hz errs by about 0.03. */
#define SHARE_GAP_MIN 0.15

/* Of the median speed, as for the alert VecmondSlowHost. */
#define SLOW_RATIO 0.5

/* A fault comes before any difference in time, whose sizes add up to less. */
#define FAULT_SIZE 10

/* The shares, and then the speed. */
#define SPEED_FIGURE ACCOUNT_PARTS

static const char *const part_words[ACCOUNT_PARTS] = {
	[ACTIVITY_VECTOR] = "vector code",    [ACTIVITY_OTHER] = "other code",
	[ACTIVITY_WAITING] = "waiting",	      [ACTIVITY_KERNEL] = "kernel",
	[ACTIVITY_UNOBSERVED] = "unobserved", [TOTAL_IDLE] = "idle",
};

static int compare_numbers(const void *left, const void *right)
{
	double a = *(const double *)left, b = *(const double *)right;

	return (a > b) - (a < b);
}

/* values has room for every host. NaN if no host knows the figure. */
static double median_of(const struct fleet_job *job, unsigned figure, double values[])
{
	struct job_host host = { 0 };
	size_t count = 0;

	while (fleet_job_next_host(job, &host)) {
		double value =
			figure == SPEED_FIGURE ? host.profile.speed : host.profile.shares[figure];

		if (!isnan(value))
			values[count++] = value;
	}
	if (count == 0)
		return NAN;
	qsort(values, count, sizeof(*values), compare_numbers);
	return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

int usual_host_of(const struct fleet_job *job, struct usual_host *ret)
{
	CLEANUP(freep) double *values = calloc(job->host_count, sizeof(*values));
	struct job_host host = { 0 };
	size_t sick = 0;

	if (!values)
		return -ENOMEM;
	for (unsigned part = 0; part < ACCOUNT_PARTS; part++)
		ret->median.shares[part] = median_of(job, part, values);
	ret->median.speed = median_of(job, SPEED_FIGURE, values);
	while (fleet_job_next_host(job, &host))
		sick += host.record.verdict == VERDICT_SICK;
	ret->is_sick = 2 * sick > job->host_count;
	return 0;
}

static void add(struct host_difference *difference, double size, const char *words)
{
	TEXT_FORMAT(difference->words, "%s%s%s", difference->words,
		    difference->words[0] ? "; " : "", words);
	difference->size += size;
}

struct host_difference host_difference_of(const struct job_host *host,
					  const struct usual_host *usual)
{
	const struct job_record *record = &host->record;
	double speed_ratio = host->profile.speed / usual->median.speed;
	struct host_difference difference = { 0 };
	char words[96];

	if (record->verdict == VERDICT_SICK && !usual->is_sick) {
		TEXT_FORMAT(words, "had a fault (%s)",
			    record->finding_count ? kind_names[record->findings[0].kind]
						  : "unknown");
		add(&difference, FAULT_SIZE, words);
	}
	if (record->verdict == VERDICT_HEALTHY && usual->is_sick)
		add(&difference, FAULT_SIZE, "had no fault");
	if (speed_ratio < SLOW_RATIO) {
		TEXT_FORMAT(words, "its vector code ran at %.0f%% of the median speed",
			    100 * speed_ratio);
		add(&difference, 1 - speed_ratio, words);
	}
	for (unsigned part = 0; part < ACCOUNT_PARTS; part++) {
		double share = host->profile.shares[part], median = usual->median.shares[part];

		if (fabs(share - median) > SHARE_GAP_MIN) {
			TEXT_FORMAT(words, "%s %.0f%% (median %.0f%%)", part_words[part],
				    100 * share, 100 * median);
			add(&difference, fabs(share - median), words);
		}
	}
	return difference;
}
