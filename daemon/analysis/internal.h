/* What the parts of the analysis share: analysis.c takes samples and keeps the tables, inquiries.c
 * talks to the resolver, casework.c turns diagnoses into findings, and report.c fills snapshots. */
#pragma once

#include "daemon/analysis/analysis.h"
#include "daemon/analysis/processes.h"

#include <vecmond/settings.h>

/* Arrays that a snapshot borrows. */
struct report {
	struct process_record *processes;
	struct hot_site_record *hot_sites;
	struct finding *findings;
};

struct analysis {
	struct analysis_options options;
	const struct settings *settings;
	struct penalties penalties;
	uint64_t boot_hash;

	struct workload_names *names;
	struct resolver *resolver;
	unsigned questions_open;
	uint64_t last_ticket;
	uint64_t hot_sites_due_ns;
	uint64_t hot_sites_pause_ns;

	struct mix *cpu_mixes;
	size_t cpu_count;
	struct process_table processes;
	struct label_sets labels;
	struct baselines baselines;
	struct finding_table findings;
	uint64_t overflows[LIMIT_COUNT];
	uint64_t tidied_ns;
	struct report report;
};

static inline bool for_one_command(const struct analysis *analysis)
{
	return analysis->options.saved_run != NULL;
}

/* Asks what has become worth knowing about a process. */
void inquire_about_process(struct analysis *analysis, struct process *process);

/* Asks for the names of the busiest processes' hot sites, if that is due or final is set. */
void inquire_about_hot_sites(struct analysis *analysis, uint64_t now_ns, bool final);

/* Asks for the names of a finding's site and then its suspects. */
void inquire_about_finding(struct analysis *analysis, struct process *process,
			   struct finding_entry *entry, const struct raw_site *const raw_sites[],
			   unsigned count);

void take_answers(struct analysis *analysis);

/* Brings a process's findings and baseline into line with its rules. */
void casework_update(struct analysis *analysis, struct process *process, uint64_t now_ns);

/* Resolves a process's findings. */
void casework_close(struct analysis *analysis, struct process *process);

/* Applies the silences to a finding, words it and tells the finding table. */
void casework_commit(struct analysis *analysis, struct finding_entry *entry);

bool process_matches(const struct process_match *match, const struct owner *owner);

void report_done(struct report *report);
