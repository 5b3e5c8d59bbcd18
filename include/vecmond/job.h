/* What one run of a scheduler's job has done on this host. */
#pragma once

#include <vecmond/finding.h>
#include <vecmond/opportunity.h>

#define JOB_FINDINGS_MAX 3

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
	struct job_finding findings[JOB_FINDINGS_MAX]; /* The most severe first. */
	uint32_t finding_count;
	struct opportunities opportunities;
};
