/* Keeps the jobs that run, and for a day those that have ended. jobs.h brings them up to date. */
#pragma once

#include "daemon/analysis/job_run.h"
#include "daemon/analysis/job_series.h"
#include "daemon/analysis/moment.h"

#include <vecmond/snapshot.h>

/* Past it, the user who has most loses the oldest record, a sick job's last of all. */
#define ENDED_JOBS_MAX 2048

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

static inline int64_t jobs_now(const struct jobs *jobs)
{
	return (int64_t)jobs->now.monotonic_ns;
}

/* A job is in the list that its record's end says. Take it out before that changes. */
void jobs_put_in(struct jobs *jobs, struct job *job);
void jobs_take_out(struct jobs *jobs, struct job *job);

/* The latest run with this id, and unless inode is 0, with that cgroup. Or NULL. */
struct job *jobs_find(const struct jobs *jobs, string_id id, uint64_t inode);

/* Drops the ended jobs that are a day old, or too many. */
void jobs_forget_old(struct jobs *jobs);

/* Lends the snapshot the records, until the next call. Returns -ENOMEM. */
int jobs_report(struct jobs *jobs, struct snapshot *snapshot);

/* Adds a stored job, which was last known to run at the date seen_ns, unless a later form of it is
 * there. Returns -ENOMEM. */
int jobs_restore(struct jobs *jobs, const struct job *stored, uint64_t seen_ns, struct moment now);

void jobs_move_strings(struct jobs *jobs, const struct string_table *from, struct string_table *to);

void jobs_done(struct jobs *jobs);
