/* Reduces a command line, which can hold secrets, to hashes that tell programs apart. Pure.
 * The hashes are stored, so they must stay the same from one release to the next. */
#pragma once

#include <vecmond/base.h>

struct invocation {
	const char *executable; /* Its path. */
	const char *directory;	/* The working directory, or "". */
	const char *words;	/* argv, each word ending in NUL, ... */
	size_t size;		/* ... and with one more NUL after this many bytes. */
};

/* Returns 0 for an executable that is no interpreter, 1 with the hash of an interpreter's program,
 * which is never 0, or -ENODATA if the command line does not name that program. */
int script_hash(const struct invocation *invocation, uint64_t *ret);

/* Ignores numbers of four or more digits, such as job ids, dates and ports. */
uint16_t arguments_hash(const struct invocation *invocation);
