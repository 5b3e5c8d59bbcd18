#include "daemon/analysis/job_table.h"

#include "daemon/analysis/job_summary.h"

#include <vecmond/record.h>

#include <errno.h>

#define KEPT_NS ((int64_t)(24 * 3600 * NS_PER_S))

/* A stored date has whole seconds, and two clocks are never read at quite the same instant. From
 * the very start of its second, a date could come back from the monotonic clock a second early. */
#define INTO_THE_SECOND_NS (NS_PER_S / 10)

void jobs_init(struct jobs *jobs, struct string_table *strings, job_listener *on_end)
{
	*jobs = (struct jobs){ .strings = strings, .on_end = on_end };
	TAILQ_INIT(&jobs->running);
	TAILQ_INIT(&jobs->ended);
}

void jobs_take_out(struct jobs *jobs, struct job *job)
{
	TAILQ_REMOVE(job->record.ended_ns ? &jobs->ended : &jobs->running, job, link);
	if (!job->record.ended_ns)
		return;
	shares_give_back(&jobs->shares, job->holder);
	jobs->ended_count--;
}

void jobs_put_in(struct jobs *jobs, struct job *job)
{
	struct job_list *list = job->record.ended_ns ? &jobs->ended : &jobs->running;
	struct job *earlier;

	job->reported_as = 0;
	TAILQ_FOREACH(earlier, list, link)
		if (job->record.ended_ns ? earlier->seen_ns <= job->seen_ns
					 : !job->has_begun || earlier->began_ns <= job->began_ns)
			break;
	if (earlier)
		TAILQ_INSERT_BEFORE(earlier, job, link);
	else
		TAILQ_INSERT_TAIL(list, job, link);
	if (!job->record.ended_ns)
		return;
	job->holder = holder_of(job->record.uid, string_get(jobs->strings, job->record.workload));
	shares_take(&jobs->shares, job->holder);
	jobs->ended_count++;
}

static struct job *find_in(const struct job_list *list, string_id id, uint64_t inode)
{
	struct job *job;

	TAILQ_FOREACH(job, list, link)
		if (job->record.job == id && (!inode || job->cgroup.inode == inode))
			break;
	return job;
}

struct job *jobs_find(const struct jobs *jobs, string_id id, uint64_t inode)
{
	return find_in(&jobs->running, id, inode) ?: find_in(&jobs->ended, id, inode);
}

static bool is_missed_less(const struct jobs *jobs, const struct job *a, const struct job *b)
{
	int lead = shares_lead(&jobs->shares, a->holder, b->holder);

	return lead > 0 || (lead == 0 && a->record.verdict != VERDICT_SICK &&
			    b->record.verdict == VERDICT_SICK);
}

static void drop(struct jobs *jobs, struct job *job)
{
	jobs_take_out(jobs, job);
	free(job->sums);
	free(job);
}

void jobs_forget_old(struct jobs *jobs)
{
	struct job *job, *least;

	while ((job = TAILQ_LAST(&jobs->ended, job_list)) &&
	       jobs_now(jobs) > job->seen_ns + KEPT_NS)
		drop(jobs, job);
	for (; jobs->ended_count > ENDED_JOBS_MAX; jobs->overflows++) {
		least = TAILQ_LAST(&jobs->ended, job_list);
		TAILQ_FOREACH_REVERSE(job, &jobs->ended, job_list, link)
		if (is_missed_less(jobs, job, least))
			least = job;
		drop(jobs, least);
	}
}

/* Copying all ended jobs each second would be most of a quiet host's cost. Once a job has ended,
 * only its user's name and whether it has series can change. */
static void report_ended(struct job *job, struct job_record records[], size_t index)
{
	struct job_record *copy = &records[index];

	if (job->reported_as != index + 1 || copy->user != job->record.user ||
	    copy->has_series != job->record.has_series)
		*copy = job->record;
	job->reported_as = index + 1;
}

int jobs_report(struct jobs *jobs, struct snapshot *snapshot)
{
	struct job *job;
	size_t count = jobs->ended_count;

	TAILQ_FOREACH(job, &jobs->running, link)
		count++;
	struct job_record *records = reallocarray(jobs->records, count + 1, sizeof(*records));
	if (!records)
		return -ENOMEM;

	snapshot->jobs = jobs->records = records;
	TAILQ_FOREACH(job, &jobs->running, link)
		if (job->has_begun)
			*records++ = job->record;
	TAILQ_FOREACH(job, &jobs->ended, link)
		report_ended(job, jobs->records, (size_t)(records++ - jobs->records));
	snapshot->job_count = (size_t)(records - jobs->records);
	snapshot->status.overflows[LIMIT_JOBS] = jobs->overflows;
	snapshot->status.overflows[LIMIT_JOB_SERIES] = jobs->series.overflows;
	return 0;
}

/* A stored date has whole seconds. */
static struct job *find_stored(const struct job_list *list, const struct job *stored)
{
	struct job *job;

	TAILQ_FOREACH(job, list, link)
		if (job->record.job == stored->record.job &&
		    job->record.started_ns / NS_PER_S == stored->record.started_ns / NS_PER_S)
			break;
	return job;
}

static bool is_later_form(const struct job *job, const struct job_record *stored)
{
	const struct job_record *known = &job->record;

	if (job->members > 0 || job->meter.was_read)
		return true;
	if (known->elapsed_ns != stored->elapsed_ns)
		return known->elapsed_ns > stored->elapsed_ns;
	return known->ended_ns != 0;
}

int jobs_restore(struct jobs *jobs, const struct job *stored, uint64_t seen_ns, struct moment now)
{
	struct job *job = find_stored(&jobs->running, stored) ?: find_stored(&jobs->ended, stored);

	if (job && is_later_form(job, &stored->record))
		return 0;

	CLEANUP(freep)
	struct job_sums *sums = stored->record.ended_ns ? NULL : job_sums_new(&stored->record);
	if (!sums && !stored->record.ended_ns)
		return -ENOMEM;
	if (job)
		drop(jobs, job);
	if (!(job = malloc(sizeof(*job))))
		return -ENOMEM;

	*job = *stored;
	job->has_begun = true;
	job->cgroup_is_gone = !job->folder;
	job->seen_ns = moment_monotonic_of(now, MIN(seen_ns + INTO_THE_SECOND_NS, now.wall_ns));
	job->began_ns = job->seen_ns - (int64_t)job->record.elapsed_ns;
	job->found_ended_ns = job->meter.counted_until_ns = job->seen_ns;
	job->meter.given_ns = job_given_ns(&job->record);
	job->sick_sampled_ns = job->record.sick_ns;
	job->healthy_sampled_ns = job->record.healthy_ns;
	job->sums = MOVE(sums);
	jobs_put_in(jobs, job);
	return 0;
}

static void move_list(const struct job_list *list, const struct string_table *from,
		      struct string_table *to)
{
	struct job *job;

	TAILQ_FOREACH(job, list, link) {
		record_move_strings(job_fields, &job->record, from, to);
		if (job->sums)
			job_sums_move_strings(job->sums, from, to);
		job->reported_as = 0;
		job->folder = string_intern(to, string_get(from, job->folder));
		job->cpuset = string_intern(to, string_get(from, job->cpuset));
	}
}

void jobs_move_strings(struct jobs *jobs, const struct string_table *from, struct string_table *to)
{
	move_list(&jobs->running, from, to);
	move_list(&jobs->ended, from, to);
}

void jobs_done(struct jobs *jobs)
{
	while (!TAILQ_EMPTY(&jobs->running))
		drop(jobs, TAILQ_FIRST(&jobs->running));
	while (!TAILQ_EMPTY(&jobs->ended))
		drop(jobs, TAILQ_FIRST(&jobs->ended));
	free(jobs->records);
}
