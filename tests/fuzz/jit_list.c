/* Any bytes as the memory of a process with a JIT compiler, whose descriptor is at address 8. The
 * first word is the address to look up. Halfway through, the memory changes. */
#include "daemon/resolver/runtimes/jit_index.h"

#include <assert.h>
#include <string.h>

#define DESCRIPTOR 8
#define LOOKUPS 4
#define NOW_NS (1000 * NS_PER_S)
#define ENTRIES_AFFORDED 64 /* The rest of its credit has been used, which keeps a run short. */

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct memory {
	uint8_t *bytes;
	size_t size;
};

static bool read_memory(void *context, uint64_t address, void *target, size_t size)
{
	struct memory *memory = context;

	if (address > memory->size || size > memory->size - address)
		return false;
	memcpy(target, memory->bytes + address, size);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) uint8_t *bytes = size > DESCRIPTOR ? malloc(size) : NULL;
	CLEANUP(jit_index_done) struct jit_index index = { 0 };
	struct memory memory = { bytes, size };
	const struct memory_reader reader = { read_memory, &memory };
	uint64_t address;

	if (!bytes)
		return 0;
	memcpy(bytes, data, size);
	memcpy(&address, data, sizeof(address));
	jit_index_add_list(&index, DESCRIPTOR);
	if (size % 64 != 0)
		index.busy_until_ns =
			NOW_NS + (JIT_IMAGES_MAX - ENTRIES_AFFORDED) * JIT_ENTRY_COST_NS;
	for (uint64_t i = 0; i < LOOKUPS; i++) {
		const struct jit_entry *entry =
			jit_index_find(&index, &reader, address, NOW_NS + i, NOW_NS + i);

		assert(!entry ||
		       (address >= entry->image.code_start && address < entry->image.code_end));
		assert(index.count <= JIT_IMAGES_MAX);
		if (i == LOOKUPS / 2)
			bytes[address % size] ^= 1;
	}
	return 0;
}
