/* One JSON file in the state directory: versioned, bounded and replaced atomically. */
#pragma once

#include <vecmond/problem.h>

#include <cjson/cJSON.h>

#define STATE_FILE_LIMIT (8u << 20)

/* Takes a file's content, whose "format_version" is between 1 and the current one.
 * Returns -EBADMSG if it is damaged. */
typedef int state_reader(void *context, const cJSON *root);

struct state_file {
	const char *name;
	int format_version;
	/* The file exists but could be neither loaded nor set aside, so it must not be replaced. */
	bool frozen;
};

/* An absent file is no error. One that is damaged or from a later release is renamed, and problem
 * says to what. */
int state_file_load(struct state_file *file, const char *directory, state_reader *reader,
		    void *context, struct problem *problem);

/* Adds "format_version" to root and writes it, creating the directory if need be. */
int state_file_save(const struct state_file *file, const char *directory, cJSON *root,
		    struct problem *problem);
