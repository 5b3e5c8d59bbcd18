/* The whole analysis on hand-made x86 captures, with a clock and a resolver of the test's own. */
#pragma once

#include "daemon/analysis/analysis.h"
#include "daemon/profiles/profiler.h"
#include "daemon/resolver/resolver.h"
#include "daemon/workloads/workload_names.h"

#define FIRST_PID 5000000 /* Above any real one. */
#define PERIOD_NS (90 * NS_PER_MS)
#define RIG_PROCESSES 2000
#define RIG_HOST_CPUS 4
#define RIG_QUESTIONS 32

/* Every process runs one instruction over and over. */
enum rig_work {
	CLEARS_YMM16,
	MULTIPLIES_ZMM,
	MULTIPLIES_ONES,
	MULTIPLIES_NANS,
	FLUSHES_TO_ZERO,
	SPINS,
	POLLS_IN_MPI
};

struct analysis_rig {
	struct settings *settings;
	struct profiler *profiler;
	struct analysis *analysis;
	struct moment now;
	struct snapshot snapshot;
	struct question questions[RIG_QUESTIONS];
	size_t question_count;
	struct task_identity tasks[RIG_PROCESSES]; /* A test may change these and the rest. */
	struct workload workloads[RIG_PROCESSES];
	char scripts[RIG_PROCESSES][16];
	double runnable_threads[RIG_PROCESSES];
	uint64_t allowed_cpus; /* As bits. */
	bool answers_are_late;
	bool one_program; /* All run the same file. */
	uint64_t code_offset;
};

extern bool rig_ended[RIG_PROCESSES];
extern char rig_announced[256]; /* "+" raised, "!" worsened, "@" located and "-" resolved. */

/* config is the text of a vecmond.conf. */
struct analysis_rig *analysis_rig_new(struct analysis_options options, const char *config);
void analysis_rig_reload(struct analysis_rig *rig, const char *config);

/* Takes samples in no time. */
void analysis_rig_sample(struct analysis_rig *rig, unsigned process, enum rig_work activity,
			 int count);

/* Samples one process for a while, and judges as the daemon does. */
const struct snapshot *analysis_rig_run(struct analysis_rig *rig, unsigned process,
					enum rig_work activity, unsigned seconds);

/* Lets time pass with no sample. */
const struct snapshot *analysis_rig_wait(struct analysis_rig *rig, unsigned seconds);

const struct snapshot *analysis_rig_finish(struct analysis_rig *rig);

void analysis_rig_free(struct analysis_rig *rig);
DEFINE_CLEANUP(struct analysis_rig *, analysis_rig_free)
