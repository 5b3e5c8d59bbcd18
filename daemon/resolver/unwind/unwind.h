/* Finds the native frames of a captured stack, without frame pointers. The walk is bounded. */
#pragma once

#include "daemon/resolver/unwind/machine.h"

#define NATIVE_FRAMES_MAX 192

struct native_stack {
	unsigned count;
	bool complete;
	struct native_frame {
		uint64_t address; /* Of the instruction, or for a call, of its last byte. */
		bool guessed;
	} frames[NATIVE_FRAMES_MAX];
};

/* Gives at least the leaf. */
void unwind(enum isa isa, const struct captured_stack *stack, const struct code_source *code,
	    struct native_stack *ret);
