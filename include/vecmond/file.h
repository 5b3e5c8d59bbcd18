/* Reading and writing whole files, /proc and /sys among them. Errors are negative errno values. */
#pragma once

#include <vecmond/base.h>

#include <dirent.h>
#include <sys/types.h>

DEFINE_CLEANUP(DIR *, closedir)

/* Reads from fd to its end into a new NUL-terminated buffer. ret_size may be NULL.
 * Returns -EFBIG as soon as more than limit bytes have been read. */
int file_read_fd(int fd, size_t limit, char **ret, size_t *ret_size);

/* The same for a path. */
int file_read(const char *path, size_t limit, char **ret, size_t *ret_size);

/* Reads the start of a small kernel file into buffer, without its final newline.
 * Returns the length. */
ssize_t file_read_short(char *buffer, size_t size, const char *path_format, ...) PRINTF(3, 4);

/* Writes all of data, or fails. */
int file_write_fd(int fd, const void *data, size_t size);
