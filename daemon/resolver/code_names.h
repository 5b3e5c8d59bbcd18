/* The collector's end of the exchange with the symbolizer, and the names that it has given. */
#pragma once

#include "daemon/os/child.h"
#include "daemon/symbolizer/protocol.h"

/* A file that a process has mapped. */
struct code_file {
	int process; /* Its folder in /proc, or negative once it has ended. */
	const char *path;
	int fd;
};

struct named_offset {
	struct name_key {
		uint64_t device, inode, changed_ns, offset;
	} key;
	char build_id[41];
	struct code_name name; /* Anybody's bytes. */
};

/* Starts as zeros. The process is started when first needed. */
struct symbolizer {
	struct child child;
	bool failed; /* A request has had no reply. The caller clears it. */
	size_t name_count;
	struct named_offset *names[512];
};

/* Waits for the reply. A symbolizer that fails or is late is ended. debug_fd may be -1. */
int symbolizer_ask(struct symbolizer *symbolizer, const struct symbolizer_request *request, int fd,
		   int debug_fd, struct symbolizer_reply *ret);

/* Names up to REQUEST_OFFSETS_MAX offsets of one file. The names last until the next call. */
int symbolizer_name(struct symbolizer *symbolizer, const struct code_file *file,
		    const uint64_t offsets[], size_t count, const struct named_offset *ret[]);

void symbolizer_reap(struct symbolizer *symbolizer); /* If it has ended, as an idle one does. */
void symbolizer_done(struct symbolizer *symbolizer);
