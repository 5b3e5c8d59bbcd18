/* The reader of CPython's frames. The version is the minor one, whose major is 3. */
#pragma once

#include "daemon/resolver/runtimes/frame_reader.h"

/* The fields of a code object that the sampler does not need, in struct interpreter's offsets. */
enum { CPYTHON_CODE_FILE, CPYTHON_CODE_LINES, CPYTHON_CODE_BYTECODE };

extern const struct frame_reader cpython_reader;

bool cpython_file_is_library(const char *file);

void cpython_read_frames(const struct interpreter *python, const struct memory_reader *memory,
			 const struct captured_stack *stack, struct interpreted_frames *ret);
