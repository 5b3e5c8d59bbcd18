/* Call stacks, held by index in a string table.
 *
 * Each frame is one short string there, which ends with the index of the frame that called it. So
 * stacks share what they have in common, and they cross to the server and are shed as strings are.
 */
#pragma once

#include <vecmond/string_table.h>
#include <vecmond/vocabulary.h>

#define STACK_FRAMES_MAX 64

typedef string_id stack_id; /* Of the leaf. 0 is the empty stack. */

/* What is unknown is 0. */
struct frame {
	uint64_t offset; /* In the object. */
	string_id function;
	string_id file;
	string_id object;
	uint32_t line;
	enum language language;
	bool guessed;
	bool library; /* It is not the user's own code. */
};

/* Frames run from the leaf. Returns 0 without memory. */
stack_id stack_intern(struct string_table *table, const struct frame frames[], size_t count);

/* Returns the number of frames, which is 0 for an id that is no stack's. */
size_t stack_get(const struct string_table *table, stack_id id,
		 struct frame frames[static STACK_FRAMES_MAX]);

static inline bool frame_is_known(const struct frame *frame)
{
	return frame->function || frame->file || frame->object;
}

enum path_style { FULL_PATHS, BASE_NAMES };

/* Writes "step (train.py:41)", else "step (solver+0x1a2b)", as far as that is known. */
void frame_describe(const struct string_table *strings, const struct frame *frame,
		    enum path_style style, char *text, size_t size);
