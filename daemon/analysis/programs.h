/* Processes that run the same thing for the same owner: the workers of a pool, the ranks of a job.
 * Their samples are judged together as well as apart, and they share one finding of each kind.
 *
 * A program lasts as long as one of its processes is in the table, which is what bounds them. */
#pragma once

#include "daemon/analysis/processes.h"

struct program_id {
	uint32_t uid;
	uint64_t place;	  /* A hash of the workload and the job. */
	uint64_t content; /* Of the executable and the script. 0 while those are unknown. */
};

struct program {
	struct program_id id;
	char command[16]; /* Of a process that it is known to have had. */
	LIST_HEAD(, process) processes;
	struct symptoms pool;
	unsigned contributors[KIND_COUNT]; /* The processes with hits in the pool's episode. */
	unsigned counted[KIND_COUNT];	   /* Those that have had a part in the finding. */
	LIST_ENTRY(program) link;
};

LIST_HEAD(program_list, program);

/* The worst that a program's rules say of one kind. */
struct program_diagnosis {
	struct diagnosis diagnosis;
	struct process *speaker; /* A process that shows the fault, if there is one. */
	struct process *holder;	 /* The one that stands for the finding so far, if any. */
	unsigned processes;	 /* How many have had a part in it, at least. */
};

struct program_id program_id_of(const struct process *process, const struct string_table *strings,
				const struct finding_settings *settings);

/* Moves the process to the program with this id. While its content is unknown, that is the latest
 * one that goes by its name: a worker may end before anyone can look. Returns -ENOMEM if it is left
 * with no program. */
int program_place(struct program_list *programs, struct process *process, struct program_id id);

/* Frees a program that has lost its last process. */
void program_leave(struct process *process);

/* Hands a sample to the rules of its process and of its program. Returns whether following that
 * task, as far as *ret_reach, would help them to decide. */
bool program_add(struct process *process, const struct sample *sample, enum reach *ret_reach);

/* Whether no rule can have anything to say of it, as with most. */
bool program_is_quiet(const struct program *program);

/* Also sets each process's level for this kind. */
void program_diagnose(struct program *program, enum finding_kind kind, uint64_t now_ns,
		      struct program_diagnosis *ret);

/* The fault has ended with its processes, and must not be held against later ones. */
void program_forget(struct program *program, enum finding_kind kind);
