/* The collector's end of the exchange with the symbolizer, and the names that it has given. */
#pragma once

#include "daemon/os/child.h"
#include "daemon/symbolizer/protocol.h"

/* A file that a process has mapped. */
struct code_file {
	int process; /* Its folder in /proc, or negative once it has ended. */
	const char *path;
	int fd;
	bool installed; /* It is not the user's own, and so gets no lines. */
};

/* Device, inode and time of change. Not the build id, since anybody can give a file another's. */
int identify_file(int fd, uint64_t ret[3]);

/* The names of a stretch of one file. */
struct named_offset {
	struct name_key {
		uint64_t file[3];
		uint64_t first;
		uint64_t last;
	} key;
	char build_id[41];
	struct code_name name; /* Harmless text. */
};

/* The place in the function that the symbol names. */
static inline const struct source_place *own_place(const struct named_offset *named)
{
	return &named->name.places[named->name.place_count - 1];
}

/* Starts as zeros. The process is started when first needed. */
struct symbolizer {
	struct child child;
	bool failed; /* A request has had no reply. The caller clears it. */
	size_t name_count;
	void *names; /* A tree. */
};

/* Waits for the reply. A symbolizer that fails or is late is ended. debug_fd may be -1. */
int symbolizer_ask(struct symbolizer *symbolizer, const struct symbolizer_request *request, int fd,
		   int debug_fd, struct symbolizer_reply *ret);

/* Names up to REQUEST_OFFSETS_MAX offsets of one file. The names last until the next
 * symbolizer_tidy(). */
int symbolizer_name(struct symbolizer *symbolizer, const struct code_file *file,
		    const uint64_t offsets[], size_t count, const struct named_offset *ret[]);

/* Between jobs: reaps a process that has ended, as an idle one does, and bounds the names. */
void symbolizer_tidy(struct symbolizer *symbolizer);
void symbolizer_done(struct symbolizer *symbolizer);
