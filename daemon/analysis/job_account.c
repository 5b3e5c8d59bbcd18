#include "daemon/analysis/job_account.h"

#include <math.h>

/* What one sample stands for at the default rate, which sets how far the samples' total can stray.
 */
#define SAMPLE_NS (250.0 * (double)NS_PER_MS)
#define STRAY_DEVIATIONS 3

/* Over a shorter span, the kernel's tick makes a job look busier than it was. */
#define LOAD_SPAN_MIN_NS (50 * NS_PER_MS)

void job_account_take_sample(struct job *job, uint64_t time_ns, uint64_t cpu_ns)
{
	if (time_ns > job->meter.exact_until_ns)
		job->meter.sampled_since_ns += cpu_ns;
}

void job_account_take_cores(struct job *job, struct job_cores cores)
{
	if (job->record.cores == 0)
		job->meter.given_ns = (uint64_t)(cores.logical * (double)job->record.elapsed_ns);
	if (cores.logical == 0)
		return;
	job->record.cores = cores.logical;
	job->record.physical_cores = cores.physical;
}

/* Counts up to the time when the job was last seen. */
static void count(struct job *job, uint64_t used_ns)
{
	struct job_record *record = &job->record;
	uint64_t span_ns = (uint64_t)MAX(job->seen_ns - job->meter.counted_until_ns, 0);

	record->cpu_ns += used_ns;
	record->elapsed_ns += span_ns;
	job->meter.given_ns += (uint64_t)(record->cores * (double)span_ns);
	if (job_knows_idle_time(record) && job->meter.given_ns > job_given_ns(record))
		record->idle_ns = job->meter.given_ns - record->cpu_ns;
	job->meter.counted_until_ns += (int64_t)span_ns;
	job->meter.sampled_since_ns = 0;
	job->has_news = true;
}

void job_account_count_samples(struct job *job)
{
	count(job, job->meter.sampled_since_ns);
}

static void note_load(struct job *job, uint64_t used_ns)
{
	struct job_record *record = &job->record;
	int64_t span_ns = job->seen_ns - job->meter.counted_until_ns;

	if (span_ns < (int64_t)LOAD_SPAN_MIN_NS)
		return;
	record->busiest_cores = MAX(record->busiest_cores, (double)used_ns / (double)span_ns);
	if (record->cores > 0)
		record->busiest_cores = MIN(record->busiest_cores, record->cores);
}

void job_account_take_reading(struct job *job, const uint64_t *cpu_ns, uint64_t now_ns)
{
	struct job_record *record = &job->record;

	job->seen_ns = (int64_t)now_ns;
	job->meter.was_read = true;
	if (!cpu_ns)
		return job_account_count_samples(job);

	uint64_t total_ns = job->meter.earlier_cpu_ns + *cpu_ns;
	uint64_t used_ns = total_ns - MIN(total_ns, record->cpu_ns);
	record->cpu_is_exact = true;
	job->meter.exact_until_ns = now_ns;
	note_load(job, used_ns);
	count(job, used_ns);
}

void job_account_lose_cgroup(struct job *job, uint64_t now_ns)
{
	/* If it went while vecmond was not running, nobody knows when. */
	if (job->meter.was_read || job->members > 0)
		job->seen_ns = (int64_t)now_ns;
	job->cgroup_is_gone = true;
	job->has_news = true;
}

void job_account_change_cgroup(struct job *job)
{
	job_account_count_samples(job);
	job->meter.earlier_cpu_ns = job->record.cpu_ns;
}

/* Samples give the shares, and the cgroup the total. If they show less time than chance can
 * explain, as when vecmond was not running, the rest is unobserved. */
static struct activity_time scale(const struct activity_time *sampled, uint64_t cpu_ns)
{
	double sampled_ns = (double)activity_time_total(sampled);
	double most_ns = sampled_ns + STRAY_DEVIATIONS * sqrt(sampled_ns * SAMPLE_NS);
	double factor = sampled_ns > 0 ? MIN(most_ns, (double)cpu_ns) / sampled_ns : 0;
	struct activity_time scaled = { 0 };
	uint64_t left_ns = cpu_ns;

	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
		scaled.ns[activity] =
			MIN((uint64_t)(factor * (double)sampled->ns[activity]), left_ns);
		left_ns -= scaled.ns[activity];
	}
	scaled.ns[most_ns < (double)cpu_ns ? ACTIVITY_UNOBSERVED
					   : activity_time_largest(sampled)] += left_ns;
	return scaled;
}

/* Shares new time among the parts that are short of their goal, in proportion to what they lack. */
static void grow_towards(struct activity_time *time, const struct activity_time *goal)
{
	uint64_t new_ns = activity_time_total(goal) - activity_time_total(time);
	struct activity_time lacking;

	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		lacking.ns[activity] =
			goal->ns[activity] - MIN(goal->ns[activity], time->ns[activity]);

	struct activity_time growth = scale(&lacking, new_ns);
	activity_time_add(time, &growth);
}

void job_account_split(struct job *job)
{
	struct job_record *record = &job->record;
	struct activity_time goal = scale(&job->sums->all.activity, record->cpu_ns);

	if (record->elapsed_ns > JOB_SERIES_AGE_NS)
		grow_towards(&record->activity, &goal);
	else
		record->activity = goal;
}
