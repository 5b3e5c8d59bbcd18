/* Follows schedulers' jobs from their start to their end. A job gathers what its processes, its
 * findings and its cgroup say, and outlasts all three.
 *
 * It is told everything, and asks nothing. About once a second it is given a round:
 *
 *     jobs_begin_round(), jobs_hear_finding() for each, jobs_hear_process() for each,
 *     jobs_end_round()
 */
#pragma once

#include "daemon/analysis/job_table.h"

struct job_identity;

/* Tells of a job in which this owner has a process, sampled or not. Returns the run that it belongs
 * to, or NULL for no job, for one that has just ended, or without memory. */
struct job *jobs_notice(struct jobs *jobs, const struct job_identity *identity,
			const struct owner *owner);

/* Makes a process a member of its owner's job, if there is one. If jobs_has_moved(), it must leave
 * the old one first. */
void jobs_enter(struct jobs *jobs, struct job_member *member, const struct job_identity *identity,
		const struct owner *owner);

static inline bool jobs_has_moved(const struct job_member *member, const struct owner *owner)
{
	return member->job && member->job->record.job != owner->job;
}

/* Tells of a sample of a process, which stands for cpu_ns. Does nothing if it is in no job. */
void jobs_take_sample(const struct job_member *member, uint64_t time_ns, uint64_t cpu_ns);

/* Takes the last word of a process that has ended, has moved or is no longer followed. Does nothing
 * if it is in no job. */
void jobs_leave(struct jobs *jobs, struct job_member *member, const struct process_record *process);

void jobs_begin_round(struct jobs *jobs, struct moment now);

/* A finding that still waits for its names is not listed yet, but keeps its job from ending. */
void jobs_hear_finding(struct jobs *jobs, const struct finding *finding, bool is_named);

/* The process must be in a job. */
void jobs_hear_process(struct jobs *jobs, struct job_member *member,
		       const struct process_record *process);

/* Brings the records up to date, ends the jobs that are over, and forgets old ones. */
void jobs_end_round(struct jobs *jobs);
