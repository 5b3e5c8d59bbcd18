/* All that vecmond knows at one moment. Every output renders from one of these.
 *
 * Records hold no pointer, register value or address, and their strings are valid text, so they
 * cross to the server as they are. Nobody changes a snapshot after it is published. */
#pragma once

#include <vecmond/activity.h>
#include <vecmond/counter_report.h>
#include <vecmond/finding.h>
#include <vecmond/inspect.h>
#include <vecmond/job.h>
#include <vecmond/mix.h>
#include <vecmond/operations.h>
#include <vecmond/sampler.h>
#include <vecmond/source.h>

#define ADMINISTRATORS_MAX 256

/* What a process of vecmond's uses, for the process_* metrics. */
struct process_usage {
	uint64_t cpu_ns;
	uint64_t resident_bytes;
	uint64_t virtual_bytes;
	uint64_t open_fds;
	uint64_t max_fds;
	uint64_t threads;
};

struct snapshot_status {
	uint64_t time_ns;      /* CLOCK_REALTIME. */
	uint64_t monotonic_ns; /* CLOCK_MONOTONIC, for its age. */
	uint64_t started_ns;   /* CLOCK_REALTIME. */
	uint64_t interval_ns;  /* When the next snapshot is due. */
	char host[72];
	char microarch[32];
	char scope[16]; /* "host", "cgroups" or "namespace". */
	char scope_warning[160];
	enum detail detail;
	bool process_labels; /* Whether commands, files and users are named outside the detail. */
	bool labels_are_public;
	char process_detail[8]; /* The setting's value. */
	bool sees_all;		/* Whether the client is an administrator. The server sets it. */
	enum verdict verdict;
	enum host_reason verdict_reason;
	char verdict_text[160];
	uint32_t findings_silenced;
	double healthy_cpus;
	double pooled_cpus; /* Of clean processes that have ended or are too brief for a verdict. */
	uint32_t findings_dropped; /* Faults that have no place in the table now. */
	bool login;		   /* Whether there are passwords. */
	struct source_status sources[SOURCE_COUNT];
	struct penalties penalties;
	struct host_arithmetic arithmetic;
	double budget;
	bool reload_failed; /* The last reload was refused, for the reason in reload_problem. */
	struct problem reload_problem;
	uint64_t reloads_refused;
	uint64_t reloaded_ns; /* CLOCK_REALTIME, of the last load that succeeded. */
	struct problem state_problem;
	uint64_t server_restarts;
	uint64_t findings_raised[KIND_COUNT][SEVERITY_COUNT];
	uint64_t overflows[LIMIT_COUNT];
	struct process_usage usage; /* Of the collector and its children together. */
};

/* In order of CPU: every one that has been online. */
struct cpu_record {
	uint32_t cpu;
	uint32_t socket;
	uint32_t core;
	bool online;
	struct sampler_totals sampler;
	struct mix mix; /* Since the start, unobserved time included. */
	double estimated_flops[FLOP_CLASSES];
};

/* No two have the same labels. The overflow record has "other" for both. */
struct workload_record {
	char workload[WORKLOAD_SIZE];
	char command[COMMAND_SIZE]; /* Empty in a plain one. */
	struct mix mix;
	uint64_t improvable_ns[REASON_COUNT];
	struct sourced_flops flops;
};

struct hot_site_record {
	struct site site;
	enum instruction_class class;
	enum width width;
	double share; /* Of the process's sampled time. */
};

/* In falling order of vector time. */
struct process_record {
	struct owner owner;
	string_id build_id; /* Of the executable. */
	uint64_t samples;   /* In user mode, with registers. */
	enum verdict verdict;
	bool exited;
	double cpus;			/* How many CPUs it has kept busy lately. */
	double vector_cpus;		/* The part of that in the vector unit. */
	double width_cpus[WIDTH_COUNT]; /* That part by width. */
	struct mix mix;			/* Since it was first seen. */
	struct operations operations;	/* Likewise. */
	uint32_t first_site;		/* Its hottest vector sites, as a range of hot_sites. */
	uint32_t site_count;
	struct activity_time activity; /* The same time as the mix. */
	struct hot_functions functions;
	struct opportunities opportunities;
};

struct snapshot {
	struct snapshot_status status;
	struct string_table strings; /* Borrowed, like the arrays. */
	struct counter_report counters;
	const struct cpu_record *cpus;
	size_t cpu_count;
	const struct workload_record *workloads;
	size_t workload_count;
	const struct workload_record *plain_workloads; /* The same time without the commands. */
	size_t plain_workload_count;
	const struct process_record *processes;
	size_t process_count;
	const struct hot_site_record *hot_sites;
	size_t hot_site_count;
	const struct finding *findings; /* Active ones first, the most severe leading. */
	size_t finding_count;
	const struct job_record *jobs; /* Running ones first, then the latest to end. */
	size_t job_count;
	const uint32_t *administrators; /* The users who may see every process. */
	size_t administrator_count;
};

/* The number of processes with this verdict that have not exited. */
static inline size_t snapshot_running(const struct snapshot *snapshot, enum verdict verdict)
{
	size_t count = 0;

	for (size_t i = 0; i < snapshot->process_count; i++)
		count +=
			!snapshot->processes[i].exited && snapshot->processes[i].verdict == verdict;
	return count;
}
