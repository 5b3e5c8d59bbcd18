#include "daemon/analysis/job_summary.h"

#include "daemon/analysis/processes.h"
#include "daemon/profiles/opportunities.h"

#include <vecmond/text.h>

#include <string.h>

void job_take_time(struct process *process, enum verdict verdict)
{
	struct job_part *part = &process->job;
	struct job_record *job = &part->job->record;

	for (enum width width = 0; width < WIDTH_COUNT; width++) {
		uint64_t new_ns = mix_of_width(&process->mix, width) - part->width_ns[width];

		part->width_ns[width] += new_ns;
		part->unjudged_ns += new_ns;
		job->width_ns[width] += new_ns;
		job->cpu_ns += new_ns;
	}
	if (verdict == VERDICT_SICK)
		job->sick_ns += TAKE(part->unjudged_ns, 0);
	if (verdict == VERDICT_HEALTHY)
		job->healthy_ns += TAKE(part->unjudged_ns, 0);
}

void job_add_opportunities(const struct process *process, struct opportunities *sum,
			   uint64_t *sum_ns)
{
	static const struct opportunities none;
	bool is_owners = process->owner.uid == process->job.job->record.uid;
	uint64_t ns = mix_total(&process->mix);

	opportunities_add(sum, *sum_ns, is_owners ? &process->profile.opportunities : &none, ns);
	*sum_ns += ns;
}

/* NULL if the job has enough that matter more. */
static struct job_finding *place_for(struct job_record *job, const struct finding *finding)
{
	struct job_finding *last = &job->findings[JOB_FINDINGS_MAX - 1];

	for (size_t i = 0; i < job->finding_count; i++)
		if (strcmp(job->findings[i].id, finding->id) == 0)
			return &job->findings[i];
	if (job->finding_count < JOB_FINDINGS_MAX)
		last = &job->findings[job->finding_count++];
	else if (last->severity >= finding->severity)
		return NULL;
	*last = (struct job_finding){ 0 };
	return last;
}

void job_take_finding(struct job_record *job, const struct finding *finding,
		      struct string_table *strings)
{
	struct job_finding *place = place_for(job, finding);

	if (!place)
		return;
	/* The summary keeps the worst that was said. What was left of it then no longer alerts. */
	if (finding->severity < place->severity) {
		place->outcome =
			finding->severity > SEVERITY_INFO ? finding->outcome : OUTCOME_RECOVERED;
		return;
	}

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
	for (; place > job->findings && place[-1].severity < brief.severity; place--)
		place[0] = place[-1];
	*place = brief;
}

enum verdict job_verdict(const struct job_record *job)
{
	if (job->finding_count > 0 && job->findings[0].severity > SEVERITY_INFO)
		return VERDICT_SICK;
	return job->healthy_ns > job->cpu_ns / 2 ? VERDICT_HEALTHY : VERDICT_UNKNOWN;
}
