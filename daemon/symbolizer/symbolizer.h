/* Both ends of the exchange with the symbolizer process: a request with a workload's file as a
 * descriptor, then one reply. */
#pragma once

#include "daemon/os/child.h"
#include "daemon/symbolizer/elf_file.h"

#define REQUEST_SECONDS 5

enum symbolizer_task { TASK_IDENTIFY, TASK_NAME_OFFSET, TASK_FIND_FAST_MATH };

struct symbolizer_request {
	enum symbolizer_task task;
	uint64_t offset;
};

struct symbolizer_reply {
	struct elf_identity identity;
	char symbol[128];
	uint32_t has_fast_math;
	uint64_t fast_math_offset;
};

/* The symbolizer's work. debug is the file to take symbols from, if it proves to be elf's debug
 * file, or NULL. */
void symbolizer_examine(const struct symbolizer_request *request, Elf *elf, Elf *debug,
			struct symbolizer_reply *ret);

/* Starts the symbolizer if there is none, and waits for its reply. One that fails or is late is
 * ended. debug_fd may be -1. In the reply, the build id is hexadecimal, the debug link has no
 * slash, and the symbol is anybody's bytes. */
int symbolizer_ask(struct child *symbolizer, const struct symbolizer_request *request, int fd,
		   int debug_fd, struct symbolizer_reply *ret);

/* Clears up after a symbolizer that has ended, as an idle one does. */
void symbolizer_reap(struct child *symbolizer);

/* The symbolizer process, for ROLE_SYMBOLIZER. Returns its exit status. */
int symbolizer_main(void);
