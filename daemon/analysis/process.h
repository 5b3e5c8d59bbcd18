/* One process that has been sampled lately. A reused pid or an exec is a new process.
 *
 * Each group of members names the file that writes it. The others only read. */
#pragma once

#include "daemon/analysis/baselines.h"
#include "daemon/analysis/jobs.h"
#include "daemon/analysis/label_sets.h"
#include "daemon/estimates/estimator.h"
#include "daemon/profiles/process_profile.h"

#include <vecmond/settings.h>

#include <sys/queue.h>

/* A process passes through these in order. */
enum life {
	LIFE_RUNNING,
	LIFE_ENDED, /* It has exited or replaced its program. Answers may still be on the way. */
	LIFE_CONCLUDED, /* Its rules have judged all that there will be. */
	LIFE_CLOSED,	/* That has gone into the findings, in which it has no further part. */
};

#define LOAD_MEMORY_NS 10e9

/* CPU time that fades with age, and the wall time that it is spread over. */
struct load {
	double busy_ns;
	double vector_ns;
	double width_ns[WIDTH_COUNT]; /* Of the vector time. */
	double span_ns;
};

/* What the resolver has been asked about a process, and has told. */
struct lookups {
	unsigned open; /* Questions that have no answer yet. */
	bool asked_program;
	bool knows_program;
	bool asked_fast_math;
	uint64_t retry_program_ns; /* An answer was too late. Not before this, ask again. */
	uint64_t asked_image_ns;
	uint64_t image_id;    /* As in the first answer. It changes with an exec. */
	unsigned paths_asked; /* A bit for each kind of finding. */
	string_id build_id;
	struct site fast_math[SUSPECTS_MAX]; /* The files with fast-math start-up code. */
	unsigned fast_math_count;
};

/* A process's part in its program's finding of one kind. */
struct finding_part {
	enum level level;    /* Of its own fault, or of the pool's if it has hits like those. */
	bool has_pool_hits;  /* It has added to the program's pooled evidence, ... */
	bool is_contributor; /* ... and is known to belong to that program. */
	bool is_counted;     /* It is among the finding's processes. */
	bool is_faulty;	     /* It has a fault above info, ... */
	bool is_sick;	     /* ... in a finding that is active and not silenced. */
};

struct process {
	/* process.c */
	enum life life;
	uint64_t first_ns; /* Of its first and last samples. */
	uint64_t last_ns;
	uint64_t checked_ns; /* When it was last known to exist. */
	uint64_t samples;    /* Of any sort. */
	bool is_threaded;    /* A thread other than its first has been sampled. */
	struct mix mix;
	struct load load;
	struct wide_code *wide_code; /* NULL until it has written a wide register. */

	/* admission.c */
	struct task_identity identity;
	uint64_t identified_ns; /* When a sample last renewed that. */
	struct owner owner;
	bool awaits_workload; /* A pod's name or a job's number has yet to be read. */
	const struct thresholds *thresholds;
	bool overflowed_labels;

	/* comparison.c, with the key from the resolver's answer. */
	struct program_key key;
	bool has_key;
	bool awaits_end;   /* Its run is compared with another only as a whole. */
	uint64_t learn_at; /* The number of samples at which its baseline is next renewed. */

	struct lookups lookups;		/* lookup_schedule.c */
	uint64_t runnable_ns;		/* oversubscription.c */
	struct label_hint label;	/* label_sets.c */
	struct job_member job;		/* jobs.c */
	struct process_rules rules;	/* daemon/rules/ */
	struct process_profile profile; /* daemon/profiles/ */
	struct estimate *estimate;	/* NULL while operations are not estimated. */

	/* programs.c, program_diagnosis.c and finding_updates.c */
	struct program *program;
	struct finding_part parts[KIND_COUNT];
	LIST_ENTRY(process) in_program;

	/* process_table.c */
	struct holder holder;
	TAILQ_ENTRY(process) by_age;
	LIST_ENTRY(process) by_pid;
};

/* NULL without memory. */
struct process *process_new(const struct capture *capture);

/* Takes one sample's time, also into its table of time. */
void process_charge(struct process *process, const struct capture *capture,
		    const struct observation *observation, struct string_table *strings);

/* Keeps this part of its load, which is now spread over span_ns. */
void process_fade_load(struct process *process, double kept, double span_ns);

static inline bool process_has_ended(const struct process *process)
{
	return process->life >= LIFE_ENDED;
}

/* A new process may have to wait a moment for the name of its workload. No output shows it yet. */
static inline bool process_has_workload(const struct process *process)
{
	return process->owner.workload[0];
}

/* Does nothing if it has come that far already. */
void process_advance(struct process *process, enum life life);

/* Asks whether the process has ended, at most once per patience_ns without a sample. */
void process_check_end(struct process *process, bool (*has_ended)(uint32_t pid),
		       uint64_t patience_ns, uint64_t now_ns);

bool process_matches(const struct process_match *match, const struct string_table *strings,
		     const struct owner *owner);

/* Whether its workload and program have been looked up, or no longer can be. Its findings wait for
 * that, since silences go by those names. */
bool process_is_known(const struct process *process);

/* Returns false if it cannot be judged yet, or has no further part in findings. */
bool process_diagnose(struct process *process, enum finding_kind kind, uint64_t now_ns,
		      struct diagnosis *ret);

/* Whether it has a fault above info, or had one when it ended. */
bool process_is_faulty(const struct process *process);

enum verdict process_verdict(const struct process *process, uint64_t now_ns);

void process_move_strings(struct process *process, const struct string_table *from,
			  struct string_table *to);

void process_free(struct process *process);
