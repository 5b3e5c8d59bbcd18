/* Reduces a command line, which can hold secrets, to its script's name and to hashes that tell
 * programs apart.
 * The hashes are stored, so they must stay the same from one release to the next. */
#pragma once

#include <vecmond/base.h>

struct invocation {
	const char *executable; /* Its path. */
	const char *directory;	/* The working directory, or "". */
	const char *words;	/* argv, each word ending in NUL, ... */
	size_t size;		/* ... and with one more NUL after this many bytes. */
	bool (*is_file)(const struct invocation *invocation,
			const char *path); /* For script_name(). */
	int process;
};

/* Returns 0 for an executable that is no interpreter, 1 with the hash of an interpreter's program,
 * which is never 0, or -ENODATA if the command line does not name that program. */
int script_hash(const struct invocation *invocation, uint64_t *ret);

/* The base name of an interpreter's script, or its module, within the words. Else "". */
const char *script_name(const struct invocation *invocation);

/* Ignores numbers of four or more digits, such as job ids, dates and ports. */
uint16_t arguments_hash(const struct invocation *invocation);
