/* Puts a thread's native and interpreted frames in one order, and finds the user's code there. */
#pragma once

#include "daemon/resolver/runtimes/frame_reader.h"

#define LISTED_FRAMES_MAX 256

/* Native frames, from the leaf. */
struct frame_list {
	unsigned count;
	bool complete;
	struct named_frame frames[LISTED_FRAMES_MAX];
};

/* The stack borrows the strings, and has no note. */
void frame_list_weave(const struct frame_list *native, const struct interpreted_frames *interpreted,
		      struct named_stack *ret);
