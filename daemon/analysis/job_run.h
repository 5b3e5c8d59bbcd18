/* One run of a job on this host. A job that is requeued has a run, and a record, for each time.
 * The record holds dates. All other times are on CLOCK_MONOTONIC, and can be before its zero. */
#pragma once

#include "daemon/workloads/job_cgroup.h"

#include <vecmond/job.h>
#include <vecmond/shares.h>

#include <sys/queue.h>

/* What some processes of a job have found out about their speed, taken together. */
struct job_speed {
	uint64_t sampled_ns; /* The time that it is about. */
	struct activity_time activity;
	struct operations operations;
	struct hot_functions functions;
	struct opportunities opportunities;
};

struct job_sums {
	struct job_speed former; /* Of the processes that have left. */
	struct job_speed all;	 /* Of those, and of the ones heard in this round. */
};

/* How far the job's time has been counted. See job_account.h. */
struct job_meter {
	int64_t counted_until_ns;
	uint64_t sampled_since_ns; /* The CPU time that samples have shown since then. */
	uint64_t exact_until_ns;   /* When its cgroup last told its CPU time, or 0. */
	uint64_t earlier_cpu_ns;   /* Used before its present cgroup was made. */
	uint64_t given_ns;	   /* Its cores times its run time. */
	bool was_read;		   /* Since vecmond started. */
};

/* The present span of time in which a job is watched for a stall. See job_stall.h. */
struct job_stall {
	int64_t from_ns;
	int64_t until_ns;	     /* 0 but in the round that ends it. */
	uint64_t sample_ns;	     /* The most CPU time that one of its samples has stood for. */
	struct activity_time former; /* Of the processes that have left in it. */
	struct activity_time all;    /* These two are of the processes that have been judged. */
	bool a_process_works;
};

/* For whoever reads the job's cgroup. The analysis does not use it. */
struct job_schedule {
	uint64_t cpu_due_ns;
	uint64_t cores_due_ns;
	int parent_watch; /* Of inotify, or 0. */
};

struct job {
	struct job_record record;
	bool owner_is_certain;
	string_id folder; /* Where its cgroup is in the file system, or 0. */
	string_id cpuset; /* Its own CPUs, as the kernel lists them, or 0. */
	struct job_cgroup cgroup;
	bool cgroup_is_gone;

	bool has_begun; /* It has been given the next two. */
	int64_t began_ns;
	int64_t seen_ns;	/* When it was last known to run. */
	int64_t found_ended_ns; /* Later than that, if it ended while vecmond was not running. */
	uint64_t saved_date_ns; /* The same on CLOCK_REALTIME, or 0 if it was stored so. */

	unsigned members;      /* The processes that are in it. */
	struct job_sums *sums; /* NULL once it has ended, since thousands of those are kept. */
	bool is_counted;       /* Its operations come from counters: see counted_work.h. */
	struct operations counted;
	uint64_t sick_sampled_ns;
	uint64_t healthy_sampled_ns;
	bool has_news; /* Its record must be worked out again. */

	/* From the findings heard in this round. */
	bool has_open_finding;
	int64_t fault_from_ns;
	int64_t fault_until_ns;

	struct job_meter meter;
	struct job_stall stall;
	struct job_schedule schedule;
	struct holder holder; /* Of its place among the ended jobs. */
	struct holder series_holder;
	bool was_refused_series;
	size_t reported_as; /* Its place in the last report, from 1. 0 if that copy is stale. */
	TAILQ_ENTRY(job) link;
};

TAILQ_HEAD(job_list, job);

/* A process's part in its job: what it has told so far. Starts as all zeros. */
struct job_member {
	struct job *job; /* NULL if it is in none. */
	uint64_t width_ns[WIDTH_COUNT];
	uint64_t unjudged_ns;		  /* CPU time that is neither sick nor healthy yet, ... */
	int64_t unjudged_from_ns;	  /* ... and when the first of it was used. */
	struct activity_time before_span; /* Up to the start of its job's present span. */
};
