/* The records of schedulers' jobs: those that run, and for a day those that have ended. A job
 * gathers what its processes, its findings and its cgroup say, and outlasts all three.
 *
 * The table is told everything, and asks nothing. About once a second it is given a round:
 *
 *     jobs_begin_round(), jobs_hear_finding() for each, jobs_hear_process() for each,
 *     jobs_end_round()
 */
#pragma once

#include "daemon/analysis/job_run.h"
#include "daemon/analysis/job_series.h"
#include "daemon/analysis/moment.h"

#include <vecmond/snapshot.h>

/* Past it, the user who has most loses the oldest record, a sick job's last of all. */
#define ENDED_JOBS_MAX 2048

struct job_identity;

typedef void job_listener(const struct string_table *strings, const struct job_record *job);

struct jobs {
	struct job_list running, ended; /* The latest first. */
	size_t ended_count;
	struct shares shares;	      /* Of the ended ones. */
	struct string_table *strings; /* Borrowed. */
	job_listener *on_end;	      /* May be NULL. */
	struct moment now;	      /* Of the latest round. */
	uint64_t first_round_ns;      /* These two are on CLOCK_MONOTONIC. */
	uint64_t previous_round_ns;
	struct job_series series;
	uint64_t overflows;
	uint64_t news;		    /* Grows with each change that a crash should not lose. */
	struct job_record *records; /* For the snapshot. */
};

void jobs_init(struct jobs *jobs, struct string_table *strings, job_listener *on_end);

/* Tells of a job in which this owner has a process, sampled or not. Returns the run that it belongs
 * to, or NULL for no job or without memory. */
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

/* Lends the snapshot the records, until the next call. Returns -ENOMEM. */
int jobs_report(struct jobs *jobs, struct snapshot *snapshot);

/* Adds a stored job, which was last known to run at the date seen_ns, unless a later form of it is
 * there. Returns -ENOMEM. */
int jobs_restore(struct jobs *jobs, const struct job *stored, uint64_t seen_ns, struct moment now);

void jobs_move_strings(struct jobs *jobs, const struct string_table *from, struct string_table *to);

void jobs_done(struct jobs *jobs);
