/* Puts a thread's native and Python frames in one order, and finds the user's code among them. */
#pragma once

#include "daemon/stacks/cpython.h"
#include "daemon/stacks/named_stack.h"

#define LISTED_FRAMES_MAX 256

/* Native frames, from the leaf. */
struct frame_list {
	unsigned count;
	bool complete;
	struct listed_frame {
		struct named_frame frame;
		bool installed; /* Its object is not the user's own. */
		bool interpreter;
	} frames[LISTED_FRAMES_MAX];
};

/* The stack borrows the strings, and has no note. */
void frame_list_weave(const struct frame_list *native, const struct python_calls *python,
		      struct named_stack *ret);

/* Continues the stack of a pool's worker, which has no caller, with that of a thread that has
 * called the same library. Returns false if it has not. The worker's stack borrows the strings. */
bool join_calling_thread(struct named_stack *worker, const struct named_stack *calling);
