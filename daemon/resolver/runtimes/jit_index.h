/* Finds the image that describes an address of JIT code, through GDB's JIT interface.
 *
 * A compiler that has that interface keeps a list of its images, the newest first, at the variable
 * __jit_debug_descriptor. A debugger would stop it at each change. This does not, so it keeps an
 * index of the list, which may be out of date, and checks an image against the process's memory
 * each time that it is used for a newer sample. The list may hold anything: each walk is bounded,
 * and so is the share of time that walks take. */
#pragma once

#include "daemon/resolver/runtimes/jit_image.h"

#define JIT_DESCRIPTOR_SYMBOL "__jit_debug_descriptor"
#define JIT_DESCRIPTOR_BYTES 24
#define JIT_LISTS_MAX 4	     /* Such as numba's and JAX's in one process. */
#define JIT_IMAGES_MAX 65536 /* Of one process. Older ones are not named. */

/* Reading an entry takes some microseconds. Each one is charged this much time, so that walks take
 * less than a thousandth of a CPU in the long run. A process starts with credit for a full index.
 */
#define JIT_ENTRY_COST_NS (10 * NS_PER_MS)

struct jit_entry {
	uint64_t address; /* Of the list's entry. */
	struct jit_image image;
	uint64_t found_ns;   /* Since when it is known to have been as it is. */
	uint64_t checked_ns; /* When it was last seen so, or 0 if it has not been read yet. */
	uint32_t checksum;
	uint32_t list;
};

/* One process's. It starts as zeros. */
struct jit_index {
	uint64_t descriptors[JIT_LISTS_MAX];
	unsigned list_count;

	struct jit_entry *entries; /* The newest last. */
	size_t count;
	bool replaces_code; /* Some image has been seen to go or to change. */

	uint64_t walked_ns;
	uint64_t busy_until_ns; /* The time that has been charged ends here. */
};

/* Does nothing if it has that list already, or too many. */
void jit_index_add_list(struct jit_index *index, uint64_t descriptor);

/* The entry for the code that was at an address at sampled_ns, valid until the next call. NULL if
 * there is none, or if the process is known to replace code and may have done so since. */
const struct jit_entry *jit_index_find(struct jit_index *index, const struct memory_reader *memory,
				       uint64_t address, uint64_t sampled_ns, uint64_t now_ns);

void jit_index_done(struct jit_index *index);
