/* A call stack in plain text, as the stack worker gives it. It has no address and no value. */
#pragma once

#include <vecmond/finding.h>

#define NAMED_FRAMES_MAX STACK_FRAMES_MAX
#define NO_CALLER (-1)

/* Strings are harmless text, never NULL, and empty where unknown. */
struct named_frame {
	const char *function; /* Demangled and shortened. */
	const char *file;
	const char *object; /* A path, "[anon]", "[vdso]" or "[unknown]". Empty for Python. */
	const char *build_id;
	uint64_t offset; /* In the object: of the instruction, or for a call, of its last byte. */
	uint32_t line;
	enum language language;
	bool has_offset;
	bool guessed; /* It was found without unwind data, or is another thread's. */
	bool library; /* It is not the user's own code. */
};

struct named_stack {
	unsigned count;
	int caller;	  /* The innermost frame in the user's own code, or NO_CALLER. */
	bool complete;	  /* It reaches the start of the thread, and nothing is left out. */
	const char *note; /* Why frames are missing or whose they are, as a sentence. Or empty. */
	struct named_frame frames[STACK_FRAMES_MAX]; /* From the leaf. */
};

/* Returns one block for free(), with its own strings. NULL without memory. */
struct named_stack *named_stack_copy(const struct named_stack *stack);

struct call_stack named_stack_intern(const struct named_stack *stack, struct string_table *strings);
