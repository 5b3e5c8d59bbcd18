#include "daemon/analysis/job_stall.h"

/* A span gives a thread that is always busy this many samples. That is two minutes at the default
 * rate, which is also the span of a job that has no samples. */
#define SPAN_SAMPLES 480
#define UNSAMPLED_SPAN_NS (120 * NS_PER_S)

/* A process works if this share of its CPU time is not waiting. Of several threads it takes only
 * this share of one. Ranks that are deadlocked over TCP show up to 5%. */
#define PROCESS_WORK_SHARE 0.15

/* A launcher or a scheduler's helper that wakes now and then uses less of a CPU than this. */
#define PROCESS_WORK_CPUS 0.05

/* A job that scales badly waits nearly all the time in every rank, and still gets somewhere. The
 * sum of its processes has less chance in it, so it takes less to show that. Waiting does next to
 * no arithmetic, so of that it takes less still. */
#define JOB_WORK_SHARE 0.08
#define JOB_VECTOR_SHARE 0.01

void job_stall_take_sample(struct job *job, uint64_t cpu_ns)
{
	job->stall.sample_ns = MAX(job->stall.sample_ns, cpu_ns);
}

void job_stall_begin_round(struct job *job, int64_t now_ns)
{
	struct job_stall *stall = &job->stall;
	uint64_t length_ns = SPAN_SAMPLES * stall->sample_ns ?: UNSAMPLED_SPAN_NS;

	stall->from_ns = stall->from_ns ?: now_ns;
	if (now_ns >= stall->from_ns + (int64_t)length_ns)
		stall->until_ns = now_ns;
}

/* Earlier time can turn out to have been waiting. Another part then falls, and counts as zero. */
static struct activity_time take_new_time(struct job_member *member,
					  const struct activity_time *life)
{
	struct activity_time time;

	for (enum activity i = 0; i < ACTIVITY_COUNT; i++)
		time.ns[i] = life->ns[i] - MIN(life->ns[i], member->before_span.ns[i]);
	member->before_span = *life;
	return time;
}

static double work_of(const struct activity_time *time)
{
	return (double)(activity_time_total(time) - time->ns[ACTIVITY_WAITING]);
}

static void judge_process(struct job_stall *stall, const struct activity_time *time)
{
	double span_ns = (double)(stall->until_ns - stall->from_ns);
	double one_thread_ns = MIN((double)activity_time_total(time), span_ns);

	activity_time_add(&stall->all, time);
	stall->a_process_works |= work_of(time) >= PROCESS_WORK_SHARE * one_thread_ns &&
				  work_of(time) >= PROCESS_WORK_CPUS * span_ns;
}

void job_stall_hear_process(struct job_member *member, const struct activity_time *activity)
{
	if (!member->job->stall.until_ns)
		return;

	struct activity_time time = take_new_time(member, activity);
	judge_process(&member->job->stall, &time);
}

void job_stall_lose_process(struct job_member *member, const struct activity_time *activity)
{
	struct activity_time time = take_new_time(member, activity);

	activity_time_add(&member->job->stall.former, &time);
}

static bool is_all_waiting(const struct activity_time *time)
{
	double total_ns = (double)activity_time_total(time);

	return work_of(time) < JOB_WORK_SHARE * total_ns &&
	       (double)time->ns[ACTIVITY_VECTOR] < JOB_VECTOR_SHARE * total_ns;
}

void job_stall_end_round(struct job *job)
{
	struct job_stall *stall = &job->stall;

	if (!stall->until_ns)
		return;

	/* Brief commands that follow each other work as much as one long one. */
	judge_process(stall, &stall->former);
	job->record.only_waits = !stall->a_process_works && is_all_waiting(&stall->all);
	*stall = (struct job_stall){ .from_ns = stall->until_ns };
}
