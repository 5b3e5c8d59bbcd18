/* The paths of files that sites were in, so that one can be named after its process has ended. */
#pragma once

#include <vecmond/capture.h>
#include <vecmond/finding.h>

struct mapping;

#define KNOWN_FILES_MAX 128

/* A file that a site was in. The first three fields are as captures give them. */
struct known_file {
	uint64_t device;
	uint64_t inode;
	uint64_t name_hash;
	uint64_t stat_device;
	char path[PATH_SIZE];
};

/* Shared by the workers, which can outlive their resolver. Once it is full, each new file replaces
 * the oldest. */
struct known_files;

struct known_files *known_files_new(void); /* NULL without memory. */
struct known_files *known_files_ref(struct known_files *known);
void known_files_unref(struct known_files *known); /* Accepts NULL. */

/* fd is the mapped file, or negative. */
void known_files_remember(struct known_files *known, const struct code_location *location,
			  const struct mapping *mapping, int fd);
bool known_files_recall(struct known_files *known, const struct code_location *location,
			struct known_file *ret);
