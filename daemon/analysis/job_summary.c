#include "daemon/analysis/job_summary.h"

#include "daemon/analysis/job_account.h"
#include "daemon/analysis/job_losses.h"
#include "daemon/profiles/opportunities.h"

#include <vecmond/record.h>
#include <vecmond/text.h>

#include <string.h>

/* A process is called sick from a little after its fault begins, and for a while after it was last
 * seen. Only the time in between is sick. What follows it waits, since the fault may go on. */
static void take_sick_time(struct job_member *member, int64_t now_ns)
{
	struct job *job = member->job;
	int64_t start_ns = MAX(member->unjudged_from_ns, job->began_ns);
	int64_t from_ns = MAX(job->fault_from_ns, start_ns);
	int64_t until_ns = MIN(job->fault_until_ns, now_ns);

	if (until_ns <= from_ns)
		return;

	double cpus = (double)member->unjudged_ns / (double)(now_ns - start_ns);
	job->sick_sampled_ns += (uint64_t)(cpus * (double)(until_ns - from_ns));
	member->unjudged_ns = (uint64_t)(cpus * (double)(now_ns - until_ns));
	member->unjudged_from_ns = until_ns;
}

void job_take_time(struct job_member *member, const struct process_record *process, int64_t now_ns)
{
	struct job_record *job = &member->job->record;

	for (enum width width = 0; width < WIDTH_COUNT; width++) {
		uint64_t ns = mix_of_width(&process->mix, width) - member->width_ns[width];

		member->width_ns[width] += ns;
		job->width_ns[width] += ns;
		member->unjudged_ns += ns;
	}
	if (process->verdict == VERDICT_SICK)
		take_sick_time(member, now_ns);
	if (process->verdict == VERDICT_HEALTHY) {
		member->job->healthy_sampled_ns += member->unjudged_ns;
		member->unjudged_ns = 0;
	}
	if (member->unjudged_ns == 0)
		member->unjudged_from_ns = now_ns;
}

void job_speed_add(struct job_speed *sum, const struct job *job,
		   const struct process_record *process)
{
	static const struct process_record nameless;
	const struct process_record *names =
		process->owner.uid == job->record.uid ? process : &nameless;
	uint64_t ns = mix_total(&process->mix);

	activity_time_add(&sum->activity, &process->activity);
	operations_add(&sum->operations, &process->operations, 1);
	hot_functions_add(&sum->functions, sum->sampled_ns, &names->functions, ns);
	opportunities_add(&sum->opportunities, sum->sampled_ns, &names->opportunities, ns);
	sum->sampled_ns += ns;
}

static struct job_speed speed_of(const struct job_record *record)
{
	struct job_speed speed = { .sampled_ns = record->cpu_ns -
						 record->activity.ns[ACTIVITY_UNOBSERVED],
				   .activity = record->activity,
				   .operations = operations_to_resume(&record->operations),
				   .functions = record->functions };

	/* A record of the first release has no activities, and all of its time was sampled. */
	speed.sampled_ns = speed.sampled_ns ?: record->cpu_ns;
	speed.activity.ns[ACTIVITY_UNOBSERVED] = 0;
	for (size_t i = 0; i < record->opportunities.count; i++)
		if (record->opportunities.items[i].reason != REASON_IDLE_CORES)
			opportunities_insert(&speed.opportunities, &record->opportunities.items[i]);
	return speed;
}

struct job_sums *job_sums_new(const struct job_record *record)
{
	struct job_sums *sums = malloc(sizeof(*sums));

	if (sums)
		sums->all = sums->former = speed_of(record);
	return sums;
}

static void move_strings(struct job_speed *speed, const struct string_table *from,
			 struct string_table *to)
{
	record_move_strings(hot_functions_fields, &speed->functions, from, to);
	record_move_strings(opportunities_fields, &speed->opportunities, from, to);
}

void job_sums_move_strings(struct job_sums *sums, const struct string_table *from,
			   struct string_table *to)
{
	move_strings(&sums->former, from, to);
	move_strings(&sums->all, from, to);
}

static void forget_names(struct job_speed *speed)
{
	speed->functions.count = speed->opportunities.count = 0;
}

void job_change_owner(struct job *job, uint32_t uid)
{
	if (job->record.uid == uid)
		return;
	job->record.uid = uid;
	job->record.user = 0;
	job->record.functions.count = job->record.opportunities.count = 0;
	forget_names(&job->sums->former);
	forget_names(&job->sums->all);
}

void job_note_fault_span(struct job *job, const struct finding *finding, struct moment now)
{
	if (finding->severity == SEVERITY_INFO || finding->silence[0] ||
	    (finding->state == STATE_RESOLVED && finding->outcome != OUTCOME_ENDED))
		return;
	job->fault_from_ns =
		MIN(job->fault_from_ns, moment_monotonic_of(now, finding->first_seen_ns));
	job->fault_until_ns =
		MAX(job->fault_until_ns, moment_monotonic_of(now, finding->last_seen_ns));
}

static size_t index_of(const struct job_record *job, const struct finding *finding)
{
	size_t i = 0;

	while (i < job->finding_count && strcmp(job->findings[i].id, finding->id) != 0)
		i++;
	return i;
}

bool job_has_finding(const struct job_record *job, const struct finding *finding)
{
	return index_of(job, finding) < job->finding_count;
}

/* NULL if the job has enough that matter more, or if it was silenced before the job heard of it. */
static struct job_finding *place_for(struct job_record *job, const struct finding *finding)
{
	struct job_finding *last = &job->findings[JOB_FINDINGS_MAX - 1];

	if (job_has_finding(job, finding))
		return &job->findings[index_of(job, finding)];
	if (finding->silence[0])
		return NULL;
	if (job->finding_count < JOB_FINDINGS_MAX)
		last = &job->findings[job->finding_count++];
	else if (last->severity >= finding->severity)
		return NULL;
	*last = (struct job_finding){ 0 };
	return last;
}

static struct job_finding brief_of(const struct finding *finding, struct string_table *strings)
{
	struct job_finding brief = {
		.kind = finding->kind,
		.severity = finding->severity,
		.outcome = finding->outcome,
		.first_seen_ns = finding->first_seen_ns,
		.uid = finding->owner.uid,
		.command = string_intern(strings, finding->owner.command),
		.script = finding->owner.script,
		.summary = string_intern(strings, finding->summary),
		.advice = string_intern(strings, finding->advice),
		.caller = finding->stack.caller,
	};

	TEXT_COPY(brief.id, finding->id);
	return brief;
}

bool job_take_finding(struct job_record *job, const struct finding *finding,
		      struct string_table *strings)
{
	struct job_finding *place = place_for(job, finding);

	if (!place)
		return false;

	/* The record keeps the worst that was announced. A fault that has sunk to info is over. */
	if (finding->severity < place->severity || finding->silence[0]) {
		bool has_sunk =
			finding->severity == SEVERITY_INFO && place->severity > SEVERITY_INFO;

		place->outcome = has_sunk ? OUTCOME_RECOVERED : finding->outcome;
		place->silenced = finding->silence[0];
		return false;
	}

	bool is_worse = finding->severity > place->severity;
	for (; place > job->findings && place[-1].severity < finding->severity; place--)
		place[0] = place[-1];
	*place = brief_of(finding, strings);
	return is_worse;
}

void job_sum_up(struct job *job, struct string_table *strings)
{
	struct job_record *record = &job->record;

	job_account_split(job);
	record->operations = job->is_counted ? job->counted : job->sums->all.operations;
	record->functions = job->sums->all.functions;
	record->opportunities = job->sums->all.opportunities;

	/* Samples can show a little more time than the cgroup has counted so far. */
	record->sick_ns = MIN(job->sick_sampled_ns, record->cpu_ns);
	record->healthy_ns = MIN(job->healthy_sampled_ns, record->cpu_ns - record->sick_ns);
	job_weigh_losses(record, string_get(strings, job->folder), strings);
}

enum verdict job_verdict(const struct job_record *job)
{
	if (job->finding_count > 0 && job->findings[0].severity > SEVERITY_INFO)
		return VERDICT_SICK;
	return job->healthy_ns > job->cpu_ns / 2 ? VERDICT_HEALTHY : VERDICT_UNKNOWN;
}
