#include "daemon/resolver/perf_map.h"

#include "daemon/resolver/process_files.h"

#include <vecmond/text.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#define CHUNK_BYTES (16 << 10)
#define STATUS_BYTES_MAX (1 << 20) /* It lists every group. */

/* The last number on a line of the status file, or -1. */
static long long last_number(const char *status, const char *key)
{
	const char *line = strstr(status, key);
	const char *tab = line ? memrchr(line, '\t', strcspn(line + 1, "\n") + 1) : NULL;

	return tab ? strtoll(tab, NULL, 10) : -1;
}

int perf_map_open(int process)
{
	CLEANUP(closep) int status_fd = openat(process, "status", O_RDONLY | O_CLOEXEC);
	CLEANUP(freep) char *status = NULL;
	struct stat file;
	char path[48];

	if (status_fd < 0 || file_read_fd(status_fd, STATUS_BYTES_MAX, &status, NULL) < 0)
		return -ESRCH;

	/* These are the id that the process knows itself by, and the user that its files get. */
	snprintf(path, sizeof(path), "/tmp/perf-%lld.map", last_number(status, "\nNStgid:"));
	CLEANUP(closep) int fd = process_open_path(process, path);
	if (fd < 0)
		return fd;
	if (fstat(fd, &file) < 0 || file.st_uid != last_number(status, "\nUid:"))
		return -EPERM;
	return MOVE_FD(fd);
}

/* "START SIZE NAME", with the numbers in hexadecimal. */
static void take_line(char *line, struct jit_name names[], size_t count)
{
	char *after_start, *after_size;
	uint64_t start = strtoull(line, &after_start, 16);
	uint64_t size = strtoull(after_start, &after_size, 16);

	if (after_size == after_start || (*after_size != ' ' && *after_size != '\t'))
		return;
	for (struct jit_name *name = names; name < names + count; name++) {
		if (name->address < start || name->address - start >= size)
			continue;
		TEXT_COPY(name->name, text_trim(after_size));
		name->start = start;
		name->end = start + size;
	}
}

void perf_map_name(int fd, struct jit_name names[], size_t count)
{
	off_t end = lseek(fd, 0, SEEK_END), at = MAX(end - PERF_MAP_BYTES_MAX, 0);
	bool in_line = at > 0;
	char chunk[CHUNK_BYTES];

	for (ssize_t n; at < end && (n = pread(fd, chunk, sizeof(chunk), at)) > 0;) {
		char *line = chunk, *newline;

		while ((newline = memchr(line, '\n', (size_t)(chunk + n - line)))) {
			*newline = '\0';
			if (!in_line)
				take_line(line, names, count);
			in_line = false;
			line = newline + 1;
		}
		/* A line that is too long, or still being written, is passed over. */
		in_line = line == chunk;
		at += in_line ? n : line - chunk;
	}
}
