#include "daemon/analysis/jobs.h"

#include "daemon/analysis/job_account.h"
#include "daemon/analysis/job_stall.h"
#include "daemon/analysis/job_summary.h"
#include "daemon/workloads/job_identity.h"

/* The longest pause between two steps of one run. */
#define PAUSE_MAX_NS ((int64_t)(600 * NS_PER_S))

/* A job whose cgroup cannot be seen has ended when it has had no process for this long. */
#define ABSENCE_NS ((int64_t)(10 * NS_PER_S))

/* A scheduler takes at most this long to clear up after a job. */
#define CLEARING_UP_NS ((int64_t)(30 * NS_PER_S))

/* A new job is noticed within this time. If its cgroup's date says otherwise, either the job is
 * older than this daemon, or the wall clock was set in between. */
#define NOTICED_WITHIN_NS ((int64_t)(120 * NS_PER_S))

static bool is_recent(const struct jobs *jobs, const struct job *job)
{
	return !job->record.ended_ns || jobs_now(jobs) < job->seen_ns + PAUSE_MAX_NS;
}

/* With v1 a job has a cgroup in each of several hierarchies, and is followed in one of them. */
static bool is_other_hierarchy(const struct job *job, const struct job_identity *identity,
			       string_id folder)
{
	return identity->scheduler != SCHEDULER_KUBERNETES && folder != job->folder &&
	       !job->cgroup_is_gone && !job->record.ended_ns &&
	       (!identity->has_uid || identity->uid == job->record.uid);
}

/* Whether a process with this cgroup is left over from a run that is just over, and so must neither
 * revive that run nor start another. With v1, Slurm removes a job's cgroups one hierarchy at a
 * time, and slurmstepd can still be in one after the cgroup that vecmond follows has gone. */
static bool is_remnant(const struct jobs *jobs, string_id id, const struct job_cgroup *cgroup)
{
	const struct job *job = jobs_find(jobs, id, 0);

	if (!job || !job->cgroup.device || !job->cgroup_is_gone ||
	    jobs_now(jobs) >= job->seen_ns + CLEARING_UP_NS)
		return false;
	if (cgroup->inode && cgroup->device != job->cgroup.device)
		return !job_cgroup_continues(&job->cgroup, cgroup);
	return job->record.ended_ns && (!cgroup->inode || cgroup->inode == job->cgroup.inode);
}

/* The run that a cgroup belongs to, or NULL if it begins a new one. */
static struct job *find_run(struct jobs *jobs, string_id id, const struct job_identity *identity,
			    string_id folder)
{
	const struct job_cgroup *cgroup = &identity->cgroup;
	struct job *job = jobs_find(jobs, id, cgroup->inode);

	if (job && is_recent(jobs, job))
		return job;
	job = jobs_find(jobs, id, 0);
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
	jobs_put_in(jobs, job);
	return MOVE(job);
}

static struct job *resume(struct jobs *jobs, struct job *job)
{
	job->sums = job_sums_new(&job->record);
	if (!job->sums)
		return NULL;
	jobs_take_out(jobs, job);
	job->record.ended_ns = 0;
	jobs_put_in(jobs, job);
	return job;
}

struct job *jobs_notice(struct jobs *jobs, const struct job_identity *identity,
			const struct owner *owner)
{
	if (!owner->job || is_remnant(jobs, owner->job, &identity->cgroup))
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
	member->unjudged_from_ns = jobs_now(jobs);
	if (member->job)
		member->job->members++;
}

void jobs_take_sample(const struct job_member *member, uint64_t time_ns, uint64_t cpu_ns)
{
	if (!member->job)
		return;
	job_account_take_sample(member->job, time_ns, cpu_ns);
	job_stall_take_sample(member->job, cpu_ns);
}

static void take_time(const struct jobs *jobs, struct job_member *member,
		      const struct process_record *process)
{
	job_take_time(member, process, jobs_now(jobs));
	member->job->has_news = true;
}

void jobs_leave(struct jobs *jobs, struct job_member *member, const struct process_record *process)
{
	struct job *job = member->job;

	if (!job)
		return;
	take_time(jobs, member, process);
	job_stall_lose_process(member, &process->activity);
	job_speed_add(&job->sums->former, job, process);
	job_speed_add(&job->sums->all, job, process);
	job->members--;
	member->job = NULL;
}

void jobs_hear_process(struct jobs *jobs, struct job_member *member,
		       const struct process_record *process)
{
	take_time(jobs, member, process);
	job_stall_hear_process(member, &process->activity);
	job_speed_add(&member->job->sums->all, member->job, process);
}

/* A job began when its cgroup was made, if that date can be believed. */
static void begin(const struct jobs *jobs, struct job *job)
{
	int64_t now_ns = jobs_now(jobs),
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
		job_stall_begin_round(job, jobs_now(jobs));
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
	return job->cgroup.inode || jobs_now(jobs) >= absent_from_ns + ABSENCE_NS;
}

static void end(struct jobs *jobs, struct job *job)
{
	struct job_record *record = &job->record;

	jobs_take_out(jobs, job);
	record->ended_ns = MAX(moment_date_of(jobs->now, job->seen_ns), record->started_ns);
	job->found_ended_ns = jobs_now(jobs);
	job->saved_date_ns = jobs->now.wall_ns;
	record->only_waits = false;
	job->folder = job->cpuset = 0;
	free(MOVE(job->sums));
	for (size_t i = 0; i < record->finding_count; i++)
		record->findings[i].outcome = record->findings[i].outcome ?: OUTCOME_UNOBSERVED;
	jobs_put_in(jobs, job);
	jobs->news += record->verdict == VERDICT_SICK;
	if (jobs->on_end)
		jobs->on_end(jobs->strings, record);
}

void jobs_end_round(struct jobs *jobs)
{
	for (struct job *next = TAILQ_FIRST(&jobs->running), *job; (job = next);) {
		next = TAILQ_NEXT(job, link);
		if (job->cgroup_is_gone && job->has_news) {
			/* Where its cgroup was never seen, a process is the only sign of life. */
			if (!job->cgroup.inode && (job->members > 0 || job->meter.sampled_since_ns))
				job->seen_ns = jobs_now(jobs);
			job_account_count_samples(job);
		}
		if (job->has_news)
			job_sum_up(job, jobs->strings);
		job_stall_end_round(job);
		job->has_news = false;
		job->record.verdict = job_verdict(&job->record);
		if (is_over(jobs, job))
			end(jobs, job);
	}
	jobs_forget_old(jobs);
	job_series_choose(&jobs->series, &jobs->running, &jobs->ended, jobs->strings,
			  jobs_now(jobs));
}
