/* The state directory on its disk. state_directory_sync() does all the waiting and touches nothing
 * but these structs, so another thread can run it.
 *
 * Each stored file has two parts of one form: NAME.json, with all records, and NAME-recent.json,
 * with those that have changed since. A part is replaced only once it has been read, and only by
 * the daemon that holds the directory's lock. */
#pragma once

#include "daemon/state/stored.h"

#include <limits.h>

enum part_kind { PART_RECENT, PART_WHOLE, PART_COUNT };

struct state_part {
	bool read;	/* Or found absent or damaged. */
	cJSON *content; /* Read, and for the caller to take. */
	int version;
	/* Why the part must be kept under another name before it is replaced. */
	struct problem damage;
	int unread_records; /* Set by the caller. */
};

struct state_file {
	const struct stored_file *stored;
	struct state_part parts[PART_COUNT];
	char *text; /* To be written. It is freed once it has been. */
	enum part_kind text_kind;
};

struct state_directory {
	char path[PATH_MAX];
	int lock;		/* -1 unless it is held. */
	struct problem problem; /* Of the last sync. */
	struct state_file files[];
};

/* Has a file for each of stored_files. NULL without memory. */
struct state_directory *state_directory_new(const char *path);

/* Takes the lock if it can, reads the parts that are unread, and writes the files that have a text.
 * All parts count as unread when the lock is new, since another daemon may have written them. */
void state_directory_sync(struct state_directory *directory);

/* Whether the next sync would write a text for this file. */
bool state_directory_may_write(const struct state_directory *directory,
			       const struct state_file *file);

void state_directory_free(struct state_directory *directory);
