/* Finds the loop that keeps bringing a thread to one instruction, and the ways out of it.
 *
 * It follows the code's branches, and its returns by way of the stack, since the loop may be a
 * caller's. The answer is a good guess and no more: it knows nothing of indirect jumps. */
#pragma once

#include <vecmond/base.h>

#define LOOP_EXITS_MAX 4 /* x86 has as many hardware breakpoints. */

struct loop_exits {
	uint64_t each[LOOP_EXITS_MAX];
	unsigned count; /* 0 if there is no loop in sight. */
};

enum loop_extent { LOOP_INNERMOST, LOOP_OUTERMOST, LOOP_EXTENT_COUNT };

/* For a stopped x86-64 thread, from where it is. */
void loop_exits_find(pid_t tid, struct loop_exits ret[static LOOP_EXTENT_COUNT]);
