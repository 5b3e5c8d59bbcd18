/* The names that a JIT compiler has given its code, in /tmp/perf-PID.map. The file is anybody's
 * text. Any call can block for good. */
#pragma once

#include <vecmond/base.h>

#define PERF_MAP_BYTES_MAX (16 << 20) /* Of a longer file, the end is read. */

struct jit_name {
	uint64_t address;
	/* The rest is left as it is if no line holds the address. */
	char name[192]; /* Harmless text. */
	uint64_t start;
	uint64_t end;
};

/* Takes the process's folder in /proc. Returns -EPERM if the file is another user's. */
int perf_map_open(int process);

/* Names addresses in one pass. A later line overrules an earlier, as code is replaced. */
void perf_map_name(int fd, struct jit_name names[], size_t count);
