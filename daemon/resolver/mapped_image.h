/* Rebuilds a deleted library from a process's memory, for when the file cannot be opened. That is
 * so without CAP_CHECKPOINT_RESTORE, as under an ordinary user's stat. */
#pragma once

#include <vecmond/proc.h>

/* Returns a descriptor of a file with the library's read-only segments at their offsets, or a
 * negative errno. It has no sections, nothing that the program has written, and no address. */
int mapped_image_open(int process, const struct mapping *wanted);
