/* The syntax of a settings file, which knows no section or key. */
#pragma once

#include <vecmond/problem.h>

/* A section's header or a key's line. The texts are trimmed, and point into the file's. */
struct ini_entry {
	unsigned line;
	char *header; /* What the brackets hold, or NULL on a key's line. */
	char *key;
	char *value; /* With its quotes and comment. */
};

typedef int ini_entry_handler(void *context, const struct ini_entry *entry);

/* Cuts text, which has a NUL after its size bytes, into entries. Stops at the first error, its own
 * or the handler's, with *line at the line to blame. */
int ini_file_parse(char *text, size_t size, ini_entry_handler *handler, void *context,
		   struct problem *problem, unsigned *line);

/* Removes, in place, a value's trailing comment. */
void ini_cut_comment(char *value);

/* Removes, in place, the quotes around a value. Returns -EINVAL and leaves it alone if it opens a
 * quote that does not end with it. */
int ini_unquote(char *value);

/* Prints "KEY = VALUE", with quotes if the value would not read back without them. */
void ini_print(FILE *stream, const char *key, const char *value);
