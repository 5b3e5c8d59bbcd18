/* Processes that run the same thing for the same owner: the workers of a pool, the ranks of a job.
 *
 * A program owns one finding of each kind. Each process is judged by its own samples, and all of
 * them together by the program's pool of samples, which catches a fault in workers that are each
 * too brief to prove it. The finding bears the name of one process that shows it: its example.
 *
 * A program lasts as long as one of its processes is in the table, which is what bounds them. */
#pragma once

#include "daemon/analysis/finding_table.h"
#include "daemon/analysis/oversubscription.h"
#include "daemon/analysis/process.h"

struct program_id {
	uint32_t uid;
	uint64_t workload; /* A hash of the workload and the job. */
	uint64_t content;  /* Of the executable and the script. 0 while those are unknown. */
};

struct program_finding {
	struct finding_entry *entry; /* NULL unless it is open. */
	struct process *example;     /* Never NULL while it is open. */
	bool was_refused;	     /* The example has the fault, but the table was full. */
	unsigned processes;	     /* How many have had a part in it. */

	/* For finding_stack.c. */
	bool is_state;		/* It has no hits of its own: any sample shows it. */
	uint64_t stack_version; /* As stacks_read() gave it. */
	uint32_t stack_pid;	/* Whose stack has given the caller, or 0. */
};

struct program {
	struct program_id id;
	char command[16]; /* Of a process that it is known to have had. */
	LIST_HEAD(, process) processes;
	struct symptoms pool;
	unsigned contributors[KIND_COUNT]; /* How many processes the pool's hits have come from. */
	struct program_finding findings[KIND_COUNT];
	struct demand_watch demand;
	LIST_ENTRY(program) link;
};

LIST_HEAD(program_list, program);

struct program_id program_id_of(const struct process *process, const struct string_table *strings,
				const struct finding_settings *settings);

/* The program that a process with this id belongs in, which is made if need be. While its content
 * is unknown, that is the latest one that goes by its name, since a worker may end before anyone
 * can look. NULL without memory. */
struct program *programs_choose(struct program_list *programs, const struct process *process,
				struct program_id id);

/* Moves a process to another program. It must not be the example of an open finding. */
void program_join(struct program *program, struct process *process);

/* Likewise. Frees a program that has lost its last process. */
void program_leave(struct process *process);

/* Whether an open finding bears its name. */
bool process_is_an_example(const struct process *process);

/* Hands a sample to the rules of its process and of its program. Returns whether following that
 * task, as far as *ret_reach, would help them to decide. */
bool program_add_sample(struct process *process, const struct sample *sample,
			enum reach *ret_reach);

/* Whether no rule can have anything to say of it, as with most. */
bool program_is_quiet(const struct program *program);
