/* Replaces a file's content whole or not at all: it is written beside its place, synced and
 * renamed. Errors are negative errno values. */
#pragma once

#include <sys/types.h>

/* What a writer that was killed leaves beside the file begins with this. */
#define REPLACE_FILE_PREFIX ".vecmond-new-"

/* An existing file keeps its mode, and its owner where the caller may arrange that. A new one gets
 * mode less the umask. A symbolic link stays, and its target is replaced.
 *
 * A pipe, a device or a descriptor's name, such as /dev/stdout, is appended to. A file whose name
 * cannot be replaced, such as a mount point, is overwritten once the room for it is reserved. */
int replace_file(const char *path, const void *data, size_t size, mode_t mode);

/* Whether replace_file() would be allowed, for a caller that wants to fail early. */
int replace_file_check(const char *path);
