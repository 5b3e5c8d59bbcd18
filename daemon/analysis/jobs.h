/* The summaries of schedulers' jobs: those that run, and for a day those that have ended. A job
 * gathers what its processes and findings say, and outlasts both. Times are CLOCK_REALTIME. */
#pragma once

#include "daemon/analysis/finding_table.h"

#include <vecmond/snapshot.h>

/* Past it, the user who has most loses the oldest summary, a sick job's last of all. */
#define ENDED_JOBS_MAX 2048

struct job_identity;
struct moment;
struct process;
struct process_table;
struct users;

typedef void job_listener(const struct string_table *strings, const struct job_record *job);

struct job {
	struct job_record record;
	struct opportunities settled; /* Of the processes that have left, and their time. */
	uint64_t settled_ns;
	uint64_t weighed_ns; /* The time that the record's opportunities are about. */
	string_id folder;    /* Its cgroup, if that can be seen. */
	uint64_t seen_ns;    /* When it was last known to run. */
	uint64_t changed_ns; /* When it was found to have ended. */
	bool owner_is_certain;
	unsigned members; /* The processes that point to it. */
	bool busy;	  /* Some process or finding has more to say. */
	struct holder holder;
	TAILQ_ENTRY(job) link;
};

/* What a process has given to its job so far. */
struct job_part {
	struct job *job;
	uint64_t width_ns[WIDTH_COUNT];
	uint64_t unjudged_ns; /* Since its verdict was last known. */
};

struct jobs {
	TAILQ_HEAD(job_list, job) running, ended; /* The latest first. */
	size_t ended_count;
	struct shares shares;	      /* Of the ended ones. */
	struct string_table *strings; /* Borrowed. */
	job_listener *on_end;	      /* May be NULL. */
	uint64_t began_ns;	      /* Of the first and the last update. */
	uint64_t updated_ns;
	uint64_t overflows;
	uint64_t sick_ends;
	struct job_record *records; /* For the snapshot. */
};

void jobs_init(struct jobs *jobs, struct string_table *strings, job_listener *on_end);

/* Moves the process to this job, or to none. One that ended a moment ago runs again. */
void jobs_enter(struct jobs *jobs, struct process *process, const struct job_identity *identity);

void job_leave(struct process *process);

/* Brings the running jobs up to date, ends those that are over, and forgets old ones. */
void jobs_update(struct jobs *jobs, const struct process_table *processes,
		 const struct finding_table *findings, struct users *users, struct moment now);

/* Lends the snapshot the records, until the next call. Returns -ENOMEM. */
int jobs_report(struct jobs *jobs, struct snapshot *snapshot);

/* Adds a stored job, unless a later form of it is there. Returns -ENOMEM. */
int jobs_restore(struct jobs *jobs, const struct job *stored);

void jobs_move_strings(struct jobs *jobs, const struct string_table *from, struct string_table *to);

void jobs_done(struct jobs *jobs);
