#include "daemon/server/viewer.h"

#include <vecmond/record.h>

/* Its words can quote the settings, or name a path. */
static void conceal_problem(struct problem *problem)
{
	if (problem->reason[0])
		problem_set(problem, 0, "the reason is in the log, and shown to administrators");
}

static void filter_processes(struct snapshot *snapshot, struct viewer viewer)
{
	struct process_record *processes = (struct process_record *)snapshot->processes;

	for (size_t i = 0; i < snapshot->process_count; i++) {
		if (viewer_may_see(viewer, processes[i].owner.uid))
			continue;
		record_conceal(process_fields, &processes[i], SHOWN_TO_ALL);
		processes[i].site_count = 0;
	}
}

static void filter_findings(struct snapshot *snapshot, struct viewer viewer)
{
	struct finding *findings = (struct finding *)snapshot->findings;
	size_t kept = 0;

	for (size_t i = 0; i < snapshot->finding_count; i++) {
		if (!viewer_may_see(viewer, findings[i].owner.uid)) {
			if (findings[i].silence[0])
				continue;
			record_conceal(finding_fields, &findings[i],
				       snapshot->status.process_labels ? SHOWN_AS_LABEL
								       : SHOWN_TO_ALL);
		}
		findings[kept++] = findings[i];
	}
	snapshot->finding_count = kept;
}

static void filter_jobs(struct snapshot *snapshot, struct viewer viewer)
{
	struct job_record *jobs = (struct job_record *)snapshot->jobs;

	for (struct job_record *job = jobs; job < jobs + snapshot->job_count; job++) {
		if (!viewer_may_see(viewer, job->uid))
			record_conceal(job_fields, job,
				       snapshot->status.process_labels ? SHOWN_AS_LABEL
								       : SHOWN_TO_ALL);
		for (size_t i = 0; i < job->finding_count; i++)
			if (!viewer_may_see(viewer, job->findings[i].uid))
				record_conceal(job_finding_fields, &job->findings[i], SHOWN_TO_ALL);
	}
}

void snapshot_filter(struct snapshot *snapshot, struct viewer viewer)
{
	struct snapshot_status *status = &snapshot->status;

	status->sees_all = viewer.role == VIEWER_ADMINISTRATOR;
	if (!status->sees_all) {
		status->process_labels = status->labels_are_public;
		conceal_problem(&status->reload_problem);
		conceal_problem(&status->state_problem);
		filter_processes(snapshot, viewer);
		filter_findings(snapshot, viewer);
		filter_jobs(snapshot, viewer);
	}
	if (!status->process_labels) {
		snapshot->workloads = snapshot->plain_workloads;
		snapshot->workload_count = snapshot->plain_workload_count;
	}
}
