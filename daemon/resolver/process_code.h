/* What is at an address of one process, for the length of one question: its names and its unwind
 * rule, whether the code is in a file or was compiled at run time. Any call can block for good. */
#pragma once

#include "daemon/resolver/address_space.h"
#include "daemon/resolver/unwind/machine.h"

struct process_code {
	struct address_space *space;
	struct symbolizer *symbolizer;
	uint64_t sampled_ns; /* JIT code is named only if it was there at this time. */
	bool jit_is_stale;   /* It is known not to have been. */
	bool missed;	     /* The unwinder was led to an address that is not in the map. */
};

struct code_source process_code_source(struct process_code *code);

/* The names at the first of some addresses, which is in this region. The symbolizer is asked about
 * the others in the same request, if they are in the same file. NULL if there are none. They last
 * until the next symbolizer_tidy(). */
const struct code_names *process_code_names(struct process_code *code, struct region *region,
					    const uint64_t addresses[], size_t count);

/* Looks for an interpreter whose frames can be read, in the files that are new in the map. */
void process_code_find_interpreter(struct process_code *code);
