#include "daemon/analysis/jobs.h"

#include "daemon/analysis/job_summary.h"
#include "daemon/analysis/processes.h"
#include "daemon/workloads/job_identity.h"
#include "daemon/workloads/users.h"

#include <vecmond/record.h>
#include <vecmond/text.h>

#include <errno.h>

#define KEPT_NS (24 * 3600 * NS_PER_S)

/* An id that returns within this time is the same job, as after a pause between two steps. */
#define RETURN_NS (600 * NS_PER_S)

/* A job whose cgroup cannot be seen has ended when it has had no process for this long. */
#define ABSENCE_NS (10 * NS_PER_S)

void jobs_init(struct jobs *jobs, struct string_table *strings, job_listener *on_end)
{
	*jobs = (struct jobs){ .strings = strings, .on_end = on_end };
	TAILQ_INIT(&jobs->running);
	TAILQ_INIT(&jobs->ended);
}

static struct job *find(const struct job_list *list, string_id id)
{
	struct job *job;

	TAILQ_FOREACH(job, list, link)
		if (job->record.job == id)
			break;
	return job;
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
	struct job *earlier;

	if (!job->record.ended_ns) {
		TAILQ_INSERT_HEAD(&jobs->running, job, link);
		return;
	}
	TAILQ_FOREACH(earlier, &jobs->ended, link)
		if (earlier->record.ended_ns <= job->record.ended_ns)
			break;
	if (earlier)
		TAILQ_INSERT_BEFORE(earlier, job, link);
	else
		TAILQ_INSERT_TAIL(&jobs->ended, job, link);
	job->holder = holder_of(job->record.uid, string_get(jobs->strings, job->record.workload));
	shares_take(&jobs->shares, job->holder);
	jobs->ended_count++;
}

static struct job *start(struct jobs *jobs, const struct process *process)
{
	struct job *job = find(&jobs->ended, process->owner.job);

	if (job && jobs->updated_ns < job->record.ended_ns + RETURN_NS)
		take_out(jobs, job);
	else if (!(job = calloc(1, sizeof(*job))))
		return NULL;
	job->record.job = process->owner.job;
	job->record.workload = string_intern(jobs->strings, process->owner.workload);
	job->record.ended_ns = 0;
	put_in(jobs, job);
	return job;
}

/* Where the scheduler does not say, the first user after root, who may have set the job up. */
static void choose_owner(struct job *job, const struct job_identity *identity, uint32_t uid)
{
	if (identity->has_uid || (job->record.uid == 0 && !job->owner_is_certain))
		job->record.uid = identity->has_uid ? identity->uid : uid;
	job->owner_is_certain |= identity->has_uid;
}

void jobs_enter(struct jobs *jobs, struct process *process, const struct job_identity *identity)
{
	struct job *job = process->job.job;

	if (!job || job->record.job != process->owner.job) {
		job_leave(process);
		if (!process->owner.job)
			return;
		job = find(&jobs->running, process->owner.job) ?: start(jobs, process);
		if (!job)
			return;
		process->job.job = job;
		job->members++;
	}
	job->folder = string_intern(jobs->strings, identity->folder);
	choose_owner(job, identity, process->owner.uid);
}

void job_leave(struct process *process)
{
	struct job *job = process->job.job;

	if (!job)
		return;
	job_take_time(process, process_verdict(process, process->last_ns));
	job_add_opportunities(process, &job->settled, &job->settled_ns);
	process->job.job = NULL;
	job->members--;
}

static void hear_processes(struct jobs *jobs, const struct process_table *processes,
			   struct moment now)
{
	struct process *process;
	struct job *job;

	TAILQ_FOREACH(job, &jobs->running, link) {
		job->record.opportunities = job->settled;
		job->weighed_ns = job->settled_ns;
	}
	TAILQ_FOREACH(process, &processes->by_age, by_age) {
		job = process->job.job;
		if (!job)
			continue;
		if (!job->record.started_ns)
			job->record.started_ns = now.wall_ns - now.monotonic_ns + process->first_ns;
		job_add_opportunities(process, &job->record.opportunities, &job->weighed_ns);
		if (process->concluded)
			job_leave(process);
		else
			job_take_time(process, process_verdict(process, now.monotonic_ns));
	}
}

static void hear_findings(struct jobs *jobs, const struct finding_table *findings)
{
	const struct finding_entry *entry;

	TAILQ_FOREACH(entry, &findings->entries, link) {
		const struct finding *finding = &entry->finding;
		struct job *job =
			finding->owner.job ? find(&jobs->running, finding->owner.job) : NULL;

		if (!job || finding->silence[0] || finding->last_seen_ns < job->record.started_ns)
			continue;
		if (entry->listed)
			job_take_finding(&job->record, finding, jobs->strings);
		job->busy |= entry->ticket || finding->state == STATE_ACTIVE;
	}
}

static bool runs(const struct jobs *jobs, struct job *job)
{
	struct job_identity identity;

	TEXT_COPY(identity.folder, string_get(jobs->strings, job->folder));
	if (TAKE(job->busy, false) || job->members > 0 || job_holds_cgroup(&identity))
		job->seen_ns = jobs->updated_ns;
	return job->seen_ns == jobs->updated_ns ||
	       (!job->folder && jobs->updated_ns < MAX(job->seen_ns, jobs->began_ns) + ABSENCE_NS);
}

static void end(struct jobs *jobs, struct job *job)
{
	struct job_record *record = &job->record;

	take_out(jobs, job);
	record->ended_ns = MAX(job->seen_ns, record->started_ns);
	job->changed_ns = jobs->updated_ns;
	job->folder = 0;
	for (size_t i = 0; i < record->finding_count; i++)
		record->findings[i].outcome = record->findings[i].outcome ?: OUTCOME_UNOBSERVED;
	put_in(jobs, job);
	jobs->sick_ends += record->verdict == VERDICT_SICK;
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
	free(job);
}

static void forget_old_jobs(struct jobs *jobs)
{
	struct job *job, *least;

	while ((job = TAILQ_LAST(&jobs->ended, job_list)) &&
	       jobs->updated_ns > job->record.ended_ns + KEPT_NS)
		drop(jobs, job);
	for (; jobs->ended_count > ENDED_JOBS_MAX; jobs->overflows++) {
		least = TAILQ_LAST(&jobs->ended, job_list);
		TAILQ_FOREACH_REVERSE(job, &jobs->ended, job_list, link)
		if (is_missed_less(jobs, job, least))
			least = job;
		drop(jobs, least);
	}
}

void jobs_update(struct jobs *jobs, const struct process_table *processes,
		 const struct finding_table *findings, struct users *users, struct moment now)
{
	jobs->updated_ns = now.wall_ns;
	jobs->began_ns = jobs->began_ns ?: now.wall_ns;
	if (!TAILQ_EMPTY(&jobs->running)) {
		hear_processes(jobs, processes, now);
		hear_findings(jobs, findings);
	}
	for (struct job *next = TAILQ_FIRST(&jobs->running), *job; (job = next);) {
		char name[USER_NAME_SIZE];

		next = TAILQ_NEXT(job, link);
		users_name(users, job->record.uid, name);
		job->record.user = string_intern(jobs->strings, name);
		job->record.started_ns = job->record.started_ns ?: now.wall_ns;
		job->record.verdict = job_verdict(&job->record);
		job->seen_ns = job->seen_ns ?: now.wall_ns;
		if (!runs(jobs, job))
			end(jobs, job);
	}
	forget_old_jobs(jobs);
}

int jobs_report(struct jobs *jobs, struct snapshot *snapshot)
{
	const struct job *job;
	size_t count = jobs->ended_count;

	TAILQ_FOREACH(job, &jobs->running, link)
		count++;
	struct job_record *records = reallocarray(jobs->records, count + 1, sizeof(*records));
	if (!records)
		return -ENOMEM;

	snapshot->jobs = jobs->records = records;
	TAILQ_FOREACH(job, &jobs->running, link)
		if (job->record.started_ns)
			*records++ = job->record;
	TAILQ_FOREACH(job, &jobs->ended, link)
		*records++ = job->record;
	snapshot->job_count = (size_t)(records - jobs->records);
	snapshot->status.overflows[LIMIT_JOBS] = jobs->overflows;
	return 0;
}

/* A stored time has whole seconds. */
static struct job *find_run(const struct job_list *list, const struct job_record *record)
{
	struct job *job;

	TAILQ_FOREACH(job, list, link)
		if (job->record.job == record->job &&
		    job->record.started_ns / NS_PER_S == record->started_ns / NS_PER_S)
			break;
	return job;
}

int jobs_restore(struct jobs *jobs, const struct job *stored)
{
	struct job *job = find_run(&jobs->running, &stored->record)
				  ?: find_run(&jobs->ended, &stored->record);

	if (job && (job->members > 0 || job->seen_ns > stored->seen_ns ||
		    (job->seen_ns == stored->seen_ns && job->record.ended_ns)))
		return 0;
	if (job)
		take_out(jobs, job);
	else if (!(job = malloc(sizeof(*job))))
		return -ENOMEM;
	*job = *stored;
	job->settled = job->record.opportunities;
	job->settled_ns = job->record.cpu_ns;
	put_in(jobs, job);
	return 0;
}

static void move_list(const struct job_list *list, const struct string_table *from,
		      struct string_table *to)
{
	struct job *job;

	TAILQ_FOREACH(job, list, link) {
		record_move_strings(job_fields, &job->record, from, to);
		record_move_strings(opportunities_fields, &job->settled, from, to);
		job->folder = string_intern(to, string_get(from, job->folder));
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
