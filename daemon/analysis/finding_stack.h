/* Gets findings their call stacks: says whose are wanted and which samples are hits, and attaches
 * the stack that most of those share. Without stacks, which may be NULL, it does nothing. */
#pragma once

#include "daemon/analysis/programs.h"
#include "daemon/stacks/stacks.h"

/* For every capture. judged says that the process's rules have just had it. */
void finding_stack_take(struct stacks *stacks, const struct process *process,
			const struct capture *capture, bool judged);

/* Returns whether the program's finding of this kind is open, and has a new stack. */
bool finding_stack_update(struct stacks *stacks, struct program *program, enum finding_kind kind,
			  struct string_table *strings);
