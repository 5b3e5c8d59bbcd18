/* What one run of a scheduler's job has done on this host. */
#pragma once

#include <vecmond/activity.h>
#include <vecmond/finding.h>
#include <vecmond/operations.h>
#include <vecmond/opportunity.h>

#define JOB_FINDINGS_MAX 3

/* A job that is younger has no series of its own in the metrics. */
#define JOB_SERIES_AGE_NS (60 * NS_PER_S)

/* As much of a finding as its job's summary needs. It outlasts the finding. */
struct job_finding {
	char id[17];
	enum finding_kind kind;
	enum severity severity; /* The highest that it reached. */
	enum outcome outcome;
	bool silenced; /* After it had been announced. */
	uint64_t first_seen_ns;
	uint32_t uid; /* The processes of a pod can be of several users. */
	string_id command;
	string_id script;
	string_id summary;
	string_id advice;
	struct frame caller;
};

struct job_record {
	string_id job;
	uint32_t uid;
	string_id user;
	string_id workload;
	uint64_t started_ns; /* CLOCK_REALTIME. */
	uint64_t ended_ns;   /* 0 while it runs. */
	uint64_t elapsed_ns; /* How long it has run, by a clock that nobody sets. */
	enum verdict verdict;
	double cores;	       /* The CPUs that it was given, or 0 if it is not confined to any. */
	double physical_cores; /* The same, with the threads of one core counted as one. */
	double busiest_cores;  /* The most that it kept busy, between two readings. */
	bool cpu_is_exact;     /* From its cgroup. If not, cpu_ns is estimated from samples. */
	uint64_t cpu_ns;
	uint64_t sick_ns;		/* The part of that which its processes spent sick, ... */
	uint64_t healthy_ns;		/* ... and the part that is known to be clean. */
	uint64_t width_ns[WIDTH_COUNT]; /* As sampled, so only their shares have a meaning. */
	struct activity_time activity;	/* Its parts add up to cpu_ns. */
	uint64_t idle_ns;		/* Given and not used. 0 unless job_knows_idle_time(). */
	uint64_t improvable_ns;		/* Spent in code that has a known faster form. */
	uint64_t lost_ns;     /* Idle, waiting or sick, and what the best fix to its code saves. */
	char main_reason[24]; /* For the largest of those. Empty if none is large. */
	/* Nanoseconds are too small for the largest jobs of a fleet. If this is above 1, the CPU
	 * and idle times above are in units of that many. It is 0 in a host's own record. */
	double core_time_scale;
	bool has_series;
	bool only_waits; /* Lately some of its processes have waited, and none has worked. */
	struct operations operations;
	struct hot_functions functions;
	struct job_finding findings[JOB_FINDINGS_MAX]; /* The most severe first. */
	uint32_t finding_count;
	struct opportunities opportunities;
};

/* Converts one of the record's CPU or idle times. */
static inline double job_core_seconds(const struct job_record *job, uint64_t ns)
{
	return ns_to_seconds(ns) * MAX(job->core_time_scale, 1);
}

/* Samples cannot tell an idle CPU from one that is not sampled, so this takes exact CPU time. */
static inline bool job_knows_idle_time(const struct job_record *job)
{
	return job->cores > 0 && job->cpu_is_exact;
}

/* Its cores times its run time, or just its CPU time if its idle time is unknown. */
static inline uint64_t job_given_ns(const struct job_record *job)
{
	return job->cpu_ns + job->idle_ns;
}

/* The same, with the threads of one core counted as one. */
static inline uint64_t job_given_physical_ns(const struct job_record *job)
{
	if (!job_knows_idle_time(job) || !(job->physical_cores > 0))
		return job_given_ns(job);
	return (uint64_t)((double)job_given_ns(job) * MIN(job->physical_cores / job->cores, 1));
}
