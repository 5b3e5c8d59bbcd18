/* Any bytes as an interpreter's memory, of every version. They start with Py_Version's place, and
 * have _PyRuntime at 8 and a chain of frames at 520. */
#include "daemon/stacks/cpython.h"

#include <assert.h>
#include <string.h>

#define CHAIN 520

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

struct memory {
	uint8_t *bytes;
	size_t size;
};

static bool read_memory(void *context, uint64_t address, void *target, size_t size)
{
	const struct memory *memory = context;

	if (address > memory->size || size > memory->size - address)
		return false;
	memcpy(target, memory->bytes + address, size);
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(freep) uint8_t *bytes = size > CHAIN ? malloc(size) : NULL;
	const struct memory_reader reader = { read_memory, &(struct memory){ bytes, size } };
	static struct python_chain chain;
	static struct python_calls calls;
	struct cpython python;

	if (!bytes)
		return 0;
	memcpy(bytes, data, size);
	memset(&chain, 0, sizeof(chain));
	memcpy(&chain, data + CHAIN, MIN(sizeof(chain), size - CHAIN));
	for (uint8_t minor = 7; minor < 16; minor++) {
		bytes[6] = bytes[18] = minor;
		cpython_identify(&reader, 8, 4, "", &python);
		assert((python.minor != 0) != (python.note[0] != 0));
		cpython_name_chain(&python, &reader, &chain, &calls);
		assert(calls.count <= (python.minor ? chain.count : 0));
	}
	return 0;
}
