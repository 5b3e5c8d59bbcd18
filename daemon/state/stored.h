/* What is stored, and in which file. A file is a JSON object of lists, and a list's records are
 * written and read one at a time, so that one that cannot be read costs no other.
 * Times are on CLOCK_REALTIME. Nothing here touches a disk. */
#pragma once

#include "daemon/state/document.h"

#define STORED_LISTS_MAX 3

/* What the daemon remembers. Borrowed. */
struct memory {
	struct baselines *baselines;
	struct finding_table *findings;
	struct jobs *jobs;
	struct history *history;
};

struct json_builder;
struct record_writer;

struct stored_list {
	const char *key;
	/* Puts at least the records that have changed since that time. */
	void (*write)(const struct memory *memory, uint64_t since_ns, struct record_writer *out);
	/* Adds a record, unless memory has it already or a newer form of it. Returns -EBADMSG if it
	 * cannot be read. */
	int (*merge)(const struct memory *memory, const cJSON *record);
};

struct stored_file {
	const char *name; /* Without ".json". */
	int version;
	/* Records that would take a file past these are left out, so the first should matter most.
	 */
	unsigned mib_max;
	unsigned values_max;
	/* Changes when there is something that should not wait for the next routine save. */
	uint64_t (*news)(const struct memory *memory);
	struct stored_list lists[STORED_LISTS_MAX];
};

extern const struct stored_file stored_files[];
extern const size_t stored_file_count;

/* Returns where to put the members of the next record. */
struct json_builder *record_next(struct record_writer *out);

void record_fail(struct record_writer *out); /* For lack of memory. */

/* Makes the text of a file with the records that have changed since that time, or with all for 0.
 * Returns their number, or -ENOMEM. */
int stored_render(const struct stored_file *file, const struct memory *memory, uint64_t since_ns,
		  char **ret);

/* Merges a file's content into memory. Returns the number of records that could not be read,
 * or -ENOMEM. */
int stored_merge(const struct stored_file *file, const struct memory *memory, const cJSON *root);
