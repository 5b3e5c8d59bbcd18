/* Adds files and functions to a table of time, and makes room for them. */
#pragma once

#include "daemon/profiles/function_times.h"

/* Finds or adds a file. NULL without memory. */
struct timed_file *function_times_add_file(struct function_times *times, const char *name);

/* Adds a function that has no time yet. It takes over the spots and rows within its bounds. */
void function_times_add_function(struct function_times *times, struct timed_function function);

/* The code between these addresses may have been replaced, so no name holds for the time that it
 * has had. That time stays with its file. */
void function_times_forget_code(struct function_times *times, uint64_t start, uint64_t end);

/* Leaves the spot's time with its file. The caller then reuses or removes its slot. */
void function_times_retire_spot(struct function_times *times, const struct spot *spot);
