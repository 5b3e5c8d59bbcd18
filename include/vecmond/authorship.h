/* Tells the user's own code from what they have installed, by its names alone. */
#pragma once

#include <stdbool.h>

/* Whether a program, library, header or module is where package managers put theirs. */
bool path_is_installed(const char *path);

/* Whether it is the executable or library of a Python. */
bool path_is_interpreter(const char *path);

/* Whether a function is a library's even where it was compiled into the user's program, as
 * templates and start-up code are. Either name may be empty. */
bool source_is_installed(const char *function, const char *file);
