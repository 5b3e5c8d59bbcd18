/* Captures in, processes and findings out. Owns the tables of this folder and runs the rules on
 * them. It is handed the time, and learns all else through its asker. */
#pragma once

#include "daemon/analysis/asker.h"
#include "daemon/analysis/baselines.h"
#include "daemon/analysis/finding_table.h"
#include "daemon/analysis/jobs.h"

#include <vecmond/snapshot.h>

struct analysis;
struct answer;
struct estimator;
struct named_stack;
struct sample_origin;
struct profiler;
struct settings;
struct stacks;

/* Which samples a burst is to take. */
struct pursuit {
	enum reach reach;
	bool arithmetic_only;
};

enum mode {
	/* The daemon. It forgets what has ended, and spends little on what is brief or healthy. */
	MODE_HOST,
	/* `stat`. The samples cover one command's whole run at one rate. Every process gets its
	 * names, a baseline and the samples for a verdict, and stays listed when it ends. */
	MODE_COMMAND,
};

struct analysis_options {
	enum mode mode;
	struct asker asker;
	struct profiler *profiler;   /* Borrowed. */
	struct stacks *stacks;	     /* Borrowed. May be NULL. */
	struct estimator *estimator; /* Likewise. */
	bool (*has_ended)(uint32_t pid);
	finding_listener *listener; /* These two may be NULL. */
	job_listener *on_job_end;
	uint64_t boot_hash; /* Makes the ids of findings differ from one boot to the next. */
	struct penalties penalties; /* As measured. The settings may overrule them. */

	/* Compares each whole run with these, whatever its workload or arguments, and not with what
	 * the analysis has learnt. */
	const struct baselines *saved_run;
};

/* Takes no capture until it is configured. */
int analysis_new(const struct analysis_options *options, struct analysis **ret);

/* Borrows settings until the next call. */
void analysis_configure(struct analysis *analysis, const struct settings *settings);

/* Returns whether following the capture's task, as *ret says, would help to decide. */
bool analysis_take(struct analysis *analysis, const struct capture *capture, struct pursuit *ret);

void analysis_learn(struct analysis *analysis, const struct answer *answer);

/* Is to get the stacks that the profiler gives its handler. */
void analysis_learn_stack(struct analysis *analysis, const struct sample_origin *origin,
			  const struct named_stack *stack);

/* Runs the rules on what has been taken and learnt, and notices processes that have ended. */
void analysis_judge(struct analysis *analysis, struct moment now);

/* Takes every process to have ended. Their findings are final once analysis_judge() leaves no
 * question open. */
void analysis_end_all(struct analysis *analysis);
unsigned analysis_open_questions(const struct analysis *analysis);

/* Fills in the snapshot's strings, workloads, processes, hot sites and findings, and their part of
 * its status. They stay valid until the next call on the analysis. */
int analysis_report(struct analysis *analysis, struct snapshot *snapshot);

/* The sampled time of one CPU, or NULL if there is none. */
const struct mix *analysis_cpu_mix(const struct analysis *analysis, unsigned cpu);

/* What outlasts a restart. */
struct finding_table *analysis_findings(struct analysis *analysis);
struct jobs *analysis_jobs(struct analysis *analysis);
struct baselines *analysis_baselines(struct analysis *analysis);

void analysis_free(struct analysis *analysis); /* Accepts NULL. */
DEFINE_CLEANUP(struct analysis *, analysis_free)
