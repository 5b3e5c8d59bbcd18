/* The worst that a program's rules say of one kind of fault: of any one process, or of the pool. */
#pragma once

#include "daemon/analysis/programs.h"

struct program_diagnosis {
	struct diagnosis diagnosis;
	struct process *example; /* A process that shows the fault. NULL if there is none. */
	unsigned processes;	 /* How many have had a part in it, at least. */
};

/* Also sets the level of each process's part. */
struct program_diagnosis program_diagnose(struct program *program, enum finding_kind kind,
					  uint64_t now_ns);

/* The fault has ended with its processes, and must not be held against later ones. */
void program_forget_pool(struct program *program, enum finding_kind kind);
