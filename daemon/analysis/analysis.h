/* Captures in, processes and findings out. Owns the tables of this folder and runs the rules on
 * them. Nothing here waits: what needs a workload's files is asked of the resolver. */
#pragma once

#include "daemon/analysis/baselines.h"
#include "daemon/analysis/finding_table.h"

#include <vecmond/snapshot.h>

struct analysis;
struct settings;
struct workload_names;

struct analysis_options {
	finding_listener *listener;
	bool (*has_ended)(uint32_t pid); /* NULL asks the kernel. */
	struct penalties penalties;	 /* As measured. The settings may overrule them. */
	/* For one command: the runs to compare with, whatever their workload or arguments. Every
	 * process is then kept to the end. NULL compares with what the analysis has learnt. */
	const struct baselines *saved_run;
};

/* Takes no capture until it is configured. */
int analysis_new(const struct analysis_options *options, struct analysis **ret);

/* Borrows settings until the next call, and takes names over. */
void analysis_configure(struct analysis *analysis, const struct settings *settings,
			struct workload_names *names);

/* Returns whether a burst of samples on the capture's CPU would help to decide a finding. */
bool analysis_take(struct analysis *analysis, const struct capture *capture);

/* Runs the rules on what has been taken, and notices processes that have ended. */
void analysis_judge(struct analysis *analysis, uint64_t now_ns);

/* Readable when the resolver has answered, and analysis_judge() should be called. */
int analysis_fd(const struct analysis *analysis);

/* Gives the last word on every process, as if it had ended. Waits a little for their names. */
void analysis_finish(struct analysis *analysis);

/* Fills in the snapshot's workloads, processes, hot sites and findings, and their part of its
 * status. They stay valid until the next call on the analysis. */
int analysis_report(struct analysis *analysis, struct snapshot *snapshot);

/* The sampled time of one CPU, or NULL if there is none. */
const struct mix *analysis_cpu_mix(const struct analysis *analysis, unsigned cpu);

/* What outlasts a restart. */
struct finding_table *analysis_findings(struct analysis *analysis);
struct baselines *analysis_baselines(struct analysis *analysis);

void analysis_free(struct analysis *analysis); /* Accepts NULL. */
DEFINE_CLEANUP(struct analysis *, analysis_free)
