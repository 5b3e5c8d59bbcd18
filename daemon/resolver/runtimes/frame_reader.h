/* The interface to an interpreter that keeps call frames of its own. A runtime in known.runtimes
 * names its reader with the key `frames`, and readers.c lists them.
 *
 * An interpreter's memory belongs to the workload, and may hold anything. */
#pragma once

#include "daemon/resolver/runtimes/memory_reader.h"

#include <vecmond/capture.h>
#include <vecmond/named_stack.h>
#include <vecmond/runtimes.h>

#include <string.h>

#define READER_SYMBOLS_MAX 2
#define READER_OFFSETS_MAX 4
#define INTERPRETED_FRAMES_MAX PYTHON_FRAMES_MAX

/* One process's interpreter. It starts as zeros. */
struct interpreter {
	const struct frame_reader *reader;    /* NULL if the process has none. */
	unsigned version;		      /* 0 if its frames cannot be read, ... */
	char note[96];			      /* ... and then why not. */
	struct python_layout layout;	      /* What the sampler needs to copy the frames. */
	uint16_t offsets[READER_OFFSETS_MAX]; /* Any that the reader needs besides. */
};

struct interpreted_frames {
	unsigned count;
	bool copied; /* The sampler knew the layout when it took the stack. */
	bool complete;
	struct named_frame frames[INTERPRETED_FRAMES_MAX]; /* Innermost first. */

	/* The frames that have been read from the process's memory, which hold the strings of those
	 * above. Stacks share most of their frames, so these are kept for the next. The caller sets
	 * known_count to 0 unless they were all read from this process, after this sample. */
	unsigned known_count;
	struct known_frame {
		struct python_frame copied;
		struct named_frame named;
		char function[128];
		char file[256];
	} known[2 * INTERPRETED_FRAMES_MAX];
};

struct frame_reader {
	const char *name;
	/* Variables of the interpreter's. A file that has the first is the interpreter. */
	const char *symbols[READER_SYMBOLS_MAX];

	/* Takes the variables' addresses, or 0 for one that is missing, and the file's base name.
	 * Sets either the version and offsets, or the note. */
	void (*attach)(struct interpreter *interpreter, const struct memory_reader *memory,
		       const uint64_t addresses[], const char *file_name);
	/* Names the frames that were copied with a stack. Only for an interpreter with a version.
	 */
	void (*read)(const struct interpreter *interpreter, const struct memory_reader *memory,
		     const struct captured_stack *stack, struct interpreted_frames *ret);
	/* Whether a native function is the loop that runs those frames. */
	bool (*is_loop)(const char *function);

	const char *unread_note; /* For a stack that lacks some of the frames. */
	/* What a profile shows for a sample that has none of them, by the reason. */
	const char *not_copied;
	const char *not_readable;
	const char *no_frames;
};

/* runtime may be NULL. */
static inline bool is_read_by(const struct runtime *runtime, const struct frame_reader *reader)
{
	return runtime && runtime->frames && strcmp(runtime->frames, reader->name) == 0;
}

/* Ended by NULL. */
extern const struct frame_reader *const frame_readers[];
