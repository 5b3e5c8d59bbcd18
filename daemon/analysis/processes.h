/* The processes that have been sampled lately. A reused pid or an exec is a new process. */
#pragma once

#include "daemon/analysis/analysis.h"
#include "daemon/analysis/label_sets.h"
#include "daemon/profiles/process_profile.h"

#include <vecmond/settings.h>

#include <sys/queue.h>

/* Marks a question for a process's table of time. Those for findings count up from 1. */
#define TICKET_OF_FUNCTIONS UINT64_MAX

/* CPU time that fades with age, and the wall time that it is spread over. */
struct load {
	double busy_ns;
	double vector_ns;
	double width_ns[WIDTH_COUNT]; /* Of the vector time. */
	double span_ns;
};

struct process {
	struct task_identity identity; /* As of the latest sample. */
	struct owner owner;
	struct holder holder;
	const struct thresholds *thresholds;
	uint64_t first_ns; /* Of its first and last samples. */
	uint64_t last_ns;
	uint64_t named_ns;   /* When its workload was looked up. */
	uint64_t checked_ns; /* When it was last known to exist. */
	bool provisional;    /* That has to be done again. */
	bool gone;	     /* It has exited or replaced its program. */
	bool concluded;	     /* Its rules have had their last word since, ... */
	bool closed;	     /* ... and that has gone into the findings. */
	bool overflowed_labels;

	uint64_t samples; /* Of any sort. */
	struct mix mix;
	struct load load;
	struct label_hint label;
	struct wide_code *wide_code; /* NULL until it has written a wide register. */
	struct process_rules rules;
	struct process_profile profile;
	struct program *program;
	struct job_member job;
	bool awaits_end; /* Its run is compared with another only as a whole. */

	/* What the resolver has been asked, and has told. */
	unsigned questions_open;
	bool asked_program;
	bool knows_program;
	bool asked_fast_math;
	bool has_key;
	string_id build_id;
	uint64_t image_id; /* As in the first answer. It changes with an exec. */
	uint64_t asked_image_ns;
	unsigned paths_asked; /* Bits of enum finding_kind. */
	struct program_key key;
	struct site fast_math[SUSPECTS_MAX]; /* The files with fast-math start-up code. */
	unsigned fast_math_count;

	uint64_t learn_at; /* The number of samples at which its baseline is next renewed. */

	/* Its part in its program's findings. Each set of kinds has a bit for each. */
	struct finding_entry *findings[KIND_COUNT]; /* Those that it stands for. */
	enum level levels[KIND_COUNT];
	unsigned faulty_kinds;	    /* Above info, ... */
	unsigned sick_kinds;	    /* ... and in a finding that is not silenced. */
	unsigned counted_kinds;	    /* It is among the finding's processes. */
	unsigned contributed_kinds; /* It has hits in the pool. */
	unsigned refused_kinds;	    /* The finding table was full. */

	LIST_ENTRY(process) in_program;
	TAILQ_ENTRY(process) by_age;
	LIST_ENTRY(process) by_pid;
};

struct process_table {
	TAILQ_HEAD(process_list, process) by_age; /* The most recently sampled first. */
	LIST_HEAD(, process) by_pid[509];
	size_t count;
	struct shares shares;
	double load_span_ns;
};

void process_table_init(struct process_table *table);

struct process *process_find(const struct process_table *table, const struct task_identity *task);

/* Marks whichever process had this pid before as gone. NULL without memory. */
struct process *process_add(struct process_table *table, const struct capture *capture);

void process_hand_to(struct process_table *table, struct process *process, struct holder holder);

/* Counts one sample's time. */
void process_charge(struct process_table *table, struct process *process,
		    const struct capture *capture, const struct observation *observation);

/* All loads cover one span. Over its own short life, a newcomer's one sample would look large. */
void process_table_fade_loads(struct process_table *table, uint64_t elapsed_ns);

bool process_matches(const struct process_match *match, const struct string_table *strings,
		     const struct owner *owner);

/* Files what the resolver has found, but for the names of a finding's sites. */
void process_learn(struct process *process, const struct answer *answer,
		   struct string_table *strings);

void process_move_strings(struct process *process, const struct string_table *from,
			  struct string_table *to);

/* Asks whether the process has ended, at most once per patience_ns without a sample. */
void process_check_gone(struct process *process, bool (*has_ended)(uint32_t pid),
			uint64_t patience_ns, uint64_t now_ns);

/* Whether its program has been looked up, or no longer can be. Silences and names wait for that. */
bool process_is_known(const struct process *process);

/* Returns false if it has nothing to say: not yet, or no more. */
bool process_diagnose(struct process *process, enum finding_kind kind, uint64_t now_ns,
		      struct diagnosis *ret);

bool process_has_findings(const struct process *process);

/* Whether it has a part in an active finding above info, or had when it ended. */
bool process_is_sick(const struct process *process);

enum verdict process_verdict(const struct process *process, uint64_t now_ns);

/* The process that is missed least, of the holder that has most. NULL if all have findings. */
struct process *process_table_spare(const struct process_table *table);

void process_remove(struct process_table *table, struct process *process);
void process_table_done(struct process_table *table);
