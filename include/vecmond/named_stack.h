/* Places in code and call stacks in plain text, as the resolver gives them. A record holds the same
 * things by their indexes in a string table: see stack.h. */
#pragma once

#include <vecmond/finding.h>

#define NAMED_FRAMES_MAX STACK_FRAMES_MAX
#define NO_CALLER (-1)

/* The objects of code that is in no file. */
#define OBJECT_ANONYMOUS "[anon]"
#define OBJECT_UNKNOWN "[unknown]"
#define OBJECT_VDSO "[vdso]"

struct runtime;

/* What a frame means where an interpreter's frames are put among native ones. */
enum frame_role {
	FRAME_PLAIN,
	FRAME_OF_INTERPRETER, /* Native code of the interpreter, ... */
	FRAME_LOOP,	      /* ... or its loop, which runs one or more interpreted frames, ... */
	FRAME_ENTERED,	      /* ... of which this is the outermost. */
};

/* One place in code. Strings are harmless text, and empty where unknown. */
struct named_frame {
	const char *function; /* Demangled and shortened. */
	const char *file;
	const char *object; /* A path, or one of the OBJECT_ names. Empty for interpreted code. */
	const char *build_id;
	const char *symbol;
	uint64_t offset; /* In the object: of the instruction, or for a call, of its last byte. */
	/* The bounds of the function, or 0 if unknown. They are offsets if it has an offset, and
	 * otherwise addresses, which must stay in the collector. */
	uint64_t function_start;
	uint64_t function_end;
	uint32_t line;
	enum language language;
	enum frame_role role;
	bool has_offset;
	bool guessed; /* It was found without unwind data, or is another thread's. */
	bool library; /* It is not the user's own code. */

	/* For JIT code: what made it, if that is known, ... */
	const struct runtime *compiler;
	/* ... and whether its process is known to free code and put other code in its place. The
	 * names of a site then hold for the present, and perhaps not for its earlier samples. */
	bool replaceable;
};

/* A frame of which nothing is known. */
#define BLANK_FRAME                                                                                \
	((struct named_frame){                                                                     \
		.function = "", .file = "", .object = "", .build_id = "", .symbol = "" })

struct named_stack {
	unsigned count;
	int caller;	  /* The innermost frame in the user's own code, or NO_CALLER. */
	bool complete;	  /* It reaches the start of the thread, and nothing is left out. */
	const char *note; /* Why frames are missing or whose they are, as a sentence. Or empty. */
	/* What a profile shows in place of an interpreter's frames if there are none. A constant,
	 * or NULL. */
	const char *placeholder;
	struct named_frame frames[STACK_FRAMES_MAX]; /* From the leaf. */
};

/* The room that the strings of frames take. */
size_t named_frames_text_size(const struct named_frame frames[], size_t count);

/* Copies their strings into that much room, and points them at the copies. NULL becomes empty. */
void named_frames_move_text(struct named_frame frames[], size_t count, char *room);

/* Returns one block for free(), with its own strings. NULL without memory. */
struct named_stack *named_stack_copy(const struct named_stack *stack);

/* Adds an outer frame. A full stack takes only the caller, in place of its last frame. */
void named_stack_append(struct named_stack *stack, const struct named_frame *frame, bool is_caller);

/* A worker of a thread pool has none of the user's code on its stack. This continues its stack
 * with guessed frames from the thread that called the pool's library, and borrows their strings.
 * Unless the other thread is known to be that one, it must be in the same library: if it is not,
 * this returns false. */
bool named_stack_join(struct named_stack *worker, const struct named_stack *calling, bool is_known);

struct call_stack named_stack_intern(const struct named_stack *stack, struct string_table *strings);
