#include "daemon/analysis/jobs.h"

#include "daemon/analysis/job_account.h"
#include "daemon/analysis/job_summary.h"
#include "daemon/workloads/job_identity.h"

#include <vecmond/record.h>

#include <errno.h>
#include <string.h>

#define KEPT_NS ((int64_t)(24 * 3600 * NS_PER_S))

/* The longest pause between two steps of one run. */
#define PAUSE_MAX_NS ((int64_t)(600 * NS_PER_S))

/* A job whose cgroup cannot be seen has ended when it has had no process for this long. */
#define ABSENCE_NS ((int64_t)(10 * NS_PER_S))

/* A new job is noticed within this time. If its cgroup's date says otherwise, either the job is
 * older than this daemon, or the wall clock was set in between. */
#define NOTICED_WITHIN_NS ((int64_t)(120 * NS_PER_S))

void jobs_init(struct jobs *jobs, struct string_table *strings, job_listener *on_end)
{
	*jobs = (struct jobs){ .strings = strings, .on_end = on_end };
	TAILQ_INIT(&jobs->running);
	TAILQ_INIT(&jobs->ended);
}

static int64_t now_of(const struct jobs *jobs)
{
	return (int64_t)jobs->now.monotonic_ns;
}

static void take_out(struct jobs *jobs, struct job *job)
{
	TAILQ_REMOVE(job->record.ended_ns ? &jobs->ended : &jobs->running, job, link);
	if (!job->record.ended_ns)
		return;
	shares_give_back(&jobs->shares, job->holder);
	jobs->ended_count--;
}

static void put_in(struct jobs *jobs, struct job *job)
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

/* The latest run with this id, and unless inode is 0, with that cgroup. */
static struct job *find_in(const struct job_list *list, string_id id, uint64_t inode)
{
	struct job *job;

	TAILQ_FOREACH(job, list, link)
		if (job->record.job == id && (!inode || job->cgroup.inode == inode))
			break;
	return job;
}

static struct job *find(const struct jobs *jobs, string_id id, uint64_t inode)
{
	return find_in(&jobs->running, id, inode) ?: find_in(&jobs->ended, id, inode);
}

static bool is_recent(const struct jobs *jobs, const struct job *job)
{
	return !job->record.ended_ns || now_of(jobs) < job->seen_ns + PAUSE_MAX_NS;
}

/* With v1 a job has a cgroup in each of several hierarchies, and is followed in one of them. */
static bool is_other_hierarchy(const struct job *job, const struct job_identity *identity,
			       string_id folder)
{
	return identity->scheduler != SCHEDULER_KUBERNETES && folder != job->folder &&
	       !job->cgroup_is_gone && !job->record.ended_ns &&
	       (!identity->has_uid || identity->uid == job->record.uid);
}

/* The run that a cgroup belongs to, or NULL if it begins a new one. */
static struct job *find_run(struct jobs *jobs, string_id id, const struct job_identity *identity,
			    string_id folder)
{
	const struct job_cgroup *cgroup = &identity->cgroup;
	struct job *job = find(jobs, id, cgroup->inode);

	if (job && is_recent(jobs, job))
		return job;
	job = find(jobs, id, 0);
	if (!job || !is_recent(jobs, job))
		return NULL;
	if (is_other_hierarchy(job, identity, folder))
		return job;
	if (!job->cgroup.inode && !job->record.ended_ns)
		return job;
	if (!job_cgroup_continues(&job->cgroup, cgroup))
		return NULL;

	job_account_change_cgroup(job);
	job->cgroup.inode = 0;
	return job;
}

static void take_cgroup(struct job *job, const struct job_cgroup *cgroup, string_id folder)
{
	if (!job->cgroup.inode) {
		job->folder = folder;
		job->cgroup = *cgroup;
		job->cgroup_is_gone = !cgroup->inode;
		job->schedule.cpu_due_ns = job->schedule.cores_due_ns = 0;
	} else if (job->cgroup.inode == cgroup->inode) {
		job->cgroup.next_step = MAX(job->cgroup.next_step, cgroup->next_step);
		job->cgroup.spans_job |= cgroup->spans_job;
	}
}

/* Where the scheduler does not say, the first user after root, who may have set the job up. */
static void choose_owner(struct job *job, const struct job_identity *identity, uint32_t uid)
{
	if (identity->has_uid || (job->record.uid == 0 && !job->owner_is_certain))
		job_change_owner(job, identity->has_uid ? identity->uid : uid);
	job->owner_is_certain |= identity->has_uid;
}

static struct job *start(struct jobs *jobs, const struct owner *owner)
{
	CLEANUP(freep) struct job *job = calloc(1, sizeof(*job));

	if (!job || !(job->sums = job_sums_new(&job->record)))
		return NULL;
	job->record.job = owner->job;
	job->record.workload = string_intern(jobs->strings, owner->workload);
	put_in(jobs, job);
	return MOVE(job);
}

static struct job *resume(struct jobs *jobs, struct job *job)
{
	job->sums = job_sums_new(&job->record);
	if (!job->sums)
		return NULL;
	take_out(jobs, job);
	job->record.ended_ns = 0;
	put_in(jobs, job);
	return job;
}

struct job *jobs_notice(struct jobs *jobs, const struct job_identity *identity,
			const struct owner *owner)
{
	if (!owner->job)
		return NULL;

	string_id folder = string_intern(jobs->strings, identity->folder);
	struct job *job = find_run(jobs, owner->job, identity, folder);
	if (!job)
		job = start(jobs, owner);
	else if (job->record.ended_ns)
		job = resume(jobs, job);
	if (!job)
		return NULL;
	take_cgroup(job, &identity->cgroup, folder);
	choose_owner(job, identity, owner->uid);
	return job;
}

void jobs_enter(struct jobs *jobs, struct job_member *member, const struct job_identity *identity,
		const struct owner *owner)
{
	if (member->job)
		return choose_owner(member->job, identity, owner->uid);

	member->job = jobs_notice(jobs, identity, owner);
	member->unjudged_ns = 0;
	member->unjudged_from_ns = now_of(jobs);
	if (member->job)
		member->job->members++;
}

static void take_time(const struct jobs *jobs, struct job_member *member,
		      const struct process_record *process)
{
	uint64_t new_ns = job_take_time(member, process, now_of(jobs));

	job_account_take_samples(member->job, new_ns, (int64_t)jobs->previous_round_ns,
				 now_of(jobs));
	member->job->has_news = true;
}

void jobs_leave(struct jobs *jobs, struct job_member *member, const struct process_record *process)
{
	struct job *job = member->job;

	if (!job)
		return;
	take_time(jobs, member, process);
	job_speed_add(&job->sums->former, job, process);
	job_speed_add(&job->sums->all, job, process);
	job->members--;
	member->job = NULL;
}

void jobs_hear_process(struct jobs *jobs, struct job_member *member,
		       const struct process_record *process)
{
	take_time(jobs, member, process);
	job_speed_add(&member->job->sums->all, member->job, process);
}

/* A job began when its cgroup was made, if that date can be believed. */
static void begin(const struct jobs *jobs, struct job *job)
{
	int64_t now_ns = now_of(jobs),
		made_ns = moment_monotonic_of(jobs->now, job->cgroup.made_ns);
	bool may_be_older = now_ns < (int64_t)jobs->first_round_ns + NOTICED_WITHIN_NS;
	int64_t earliest_ns = may_be_older ? 0 : now_ns - NOTICED_WITHIN_NS;

	job->has_begun = true;
	job->began_ns = made_ns >= earliest_ns && made_ns <= now_ns
				? made_ns
				: (int64_t)jobs->previous_round_ns;
	job->seen_ns = job->meter.counted_until_ns = job->began_ns;
	job->record.started_ns = moment_date_of(jobs->now, job->began_ns);
}

void jobs_begin_round(struct jobs *jobs, struct moment now)
{
	struct job *job;

	jobs->first_round_ns = jobs->first_round_ns ?: now.monotonic_ns;
	jobs->previous_round_ns = jobs->now.monotonic_ns ?: now.monotonic_ns;
	jobs->now = now;
	TAILQ_FOREACH(job, &jobs->running, link) {
		if (!job->has_begun)
			begin(jobs, job);
		job->sums->all = job->sums->former;
		job->has_open_finding = false;
		job->fault_from_ns = INT64_MAX;
		job->fault_until_ns = INT64_MIN;
	}
}

/* The latest run that had begun when the fault was last seen. An open finding keeps its run from
 * ending, so it belongs to one of these whatever the dates say. */
static struct job *run_of(const struct jobs *jobs, const struct finding *finding)
{
	int64_t last_seen_ns = moment_monotonic_of(jobs->now, finding->last_seen_ns);
	struct job *job, *oldest = NULL;

	TAILQ_FOREACH(job, &jobs->running, link) {
		if (job->record.job != finding->owner.job)
			continue;
		if (job->began_ns <= last_seen_ns || job_has_finding(&job->record, finding))
			return job;
		oldest = job;
	}
	return finding->state == STATE_RESOLVED ? NULL : oldest;
}

void jobs_hear_finding(struct jobs *jobs, const struct finding *finding, bool is_named)
{
	struct job *job = finding->owner.job ? run_of(jobs, finding) : NULL;

	if (!job)
		return;
	job->has_open_finding |= !is_named || finding->state != STATE_RESOLVED;
	job_note_fault_span(job, finding, jobs->now);
	if (is_named && job_take_finding(&job->record, finding, jobs->strings))
		jobs->news++;
}

static bool is_over(const struct jobs *jobs, const struct job *job)
{
	int64_t absent_from_ns = MAX(job->seen_ns, (int64_t)jobs->first_round_ns);

	if (!job->cgroup_is_gone || job->members > 0 || job->has_open_finding)
		return false;
	return job->cgroup.inode || now_of(jobs) >= absent_from_ns + ABSENCE_NS;
}

static void end(struct jobs *jobs, struct job *job)
{
	struct job_record *record = &job->record;

	take_out(jobs, job);
	record->ended_ns = MAX(moment_date_of(jobs->now, job->seen_ns), record->started_ns);
	job->found_ended_ns = now_of(jobs);
	job->saved_date_ns = jobs->now.wall_ns;
	job->folder = job->cpuset = 0;
	for (size_t i = 0; i < record->finding_count; i++)
		record->findings[i].outcome = record->findings[i].outcome ?: OUTCOME_UNOBSERVED;
	put_in(jobs, job);
	jobs->news += record->verdict == VERDICT_SICK;
	if (jobs->on_end)
		jobs->on_end(jobs->strings, record);
}

static bool is_missed_less(const struct jobs *jobs, const struct job *a, const struct job *b)
{
	int lead = shares_lead(&jobs->shares, a->holder, b->holder);

	return lead > 0 || (lead == 0 && a->record.verdict != VERDICT_SICK &&
			    b->record.verdict == VERDICT_SICK);
}

static void drop(struct jobs *jobs, struct job *job)
{
	take_out(jobs, job);
	free(job->sums);
	free(job);
}

static void forget_old_jobs(struct jobs *jobs)
{
	struct job *job, *least;

	while ((job = TAILQ_LAST(&jobs->ended, job_list)) && now_of(jobs) > job->seen_ns + KEPT_NS)
		drop(jobs, job);
	for (; jobs->ended_count > ENDED_JOBS_MAX; jobs->overflows++) {
		least = TAILQ_LAST(&jobs->ended, job_list);
		TAILQ_FOREACH_REVERSE(job, &jobs->ended, job_list, link)
		if (is_missed_less(jobs, job, least))
			least = job;
		drop(jobs, least);
	}
}

void jobs_end_round(struct jobs *jobs)
{
	for (struct job *next = TAILQ_FIRST(&jobs->running), *job; (job = next);) {
		next = TAILQ_NEXT(job, link);
		if (job->cgroup_is_gone && job->has_news) {
			/* Where its cgroup was never seen, a process is the only sign of life. */
			if (!job->cgroup.inode && (job->members > 0 || job->meter.sampled_since_ns))
				job->seen_ns = now_of(jobs);
			job_account_count_samples(job);
		}
		if (job->has_news)
			job_sum_up(job, jobs->strings);
		job->has_news = false;
		job->record.verdict = job_verdict(&job->record);
		if (is_over(jobs, job))
			end(jobs, job);
	}
	forget_old_jobs(jobs);
	job_series_choose(&jobs->series, &jobs->running, &jobs->ended, jobs->strings, now_of(jobs));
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
	job->seen_ns = moment_monotonic_of(now, MIN(seen_ns, now.wall_ns));
	job->began_ns = job->seen_ns - (int64_t)job->record.elapsed_ns;
	job->found_ended_ns = job->meter.counted_until_ns = job->seen_ns;
	job->meter.given_ns = job_given_ns(&job->record);
	job->sick_sampled_ns = job->record.sick_ns;
	job->healthy_sampled_ns = job->record.healthy_ns;
	job->sums = MOVE(sums);
	put_in(jobs, job);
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
