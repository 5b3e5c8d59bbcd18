/* All that an analysis holds. Only analysis.c, admission.c and counted_work.c include this. */
#pragma once

#include "daemon/analysis/analysis.h"
#include "daemon/analysis/finding_updates.h"
#include "daemon/analysis/pooled_health.h"
#include "daemon/analysis/snapshot_records.h"

struct analysis {
	struct analysis_options options;
	const struct settings *settings;
	struct lookup_schedule lookups;
	struct finding_updates updates;
	bool ending; /* Since analysis_end_all(). */

	struct mix *cpu_mixes;
	size_t cpu_count;
	struct process_table processes;
	struct program_list programs;
	struct pooled_health pooled_health;
	struct label_sets labels;
	struct baselines baselines;
	struct finding_table findings;
	struct jobs jobs;
	struct string_table strings;
	size_t strings_held; /* The table's size after it last shed. */
	uint64_t overflows[LIMIT_COUNT];
	struct moment tidied;
	uint64_t clock_doubted_until_ns; /* The wall clock has jumped. */
	struct snapshot_records records;
};
