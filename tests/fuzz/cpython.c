/* Any bytes as an interpreter's memory, of every version. They start with Py_Version's place, and
 * have _PyRuntime at 8 and a chain of frames at 520. */
#include "daemon/resolver/runtimes/cpython.h"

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
	static struct captured_stack stack;
	static struct interpreted_frames frames;

	if (!bytes)
		return 0;
	memcpy(bytes, data, size);
	memset(&stack.python, 0, sizeof(stack.python));
	memcpy(&stack.python, data + CHAIN, MIN(sizeof(stack.python), size - CHAIN));
	for (uint8_t minor = 7; minor < 16; minor++) {
		struct interpreter python = { 0 };

		bytes[6] = bytes[18] = minor;
		cpython_reader.attach(&python, &reader, (uint64_t[]){ 8, 4 }, "");
		assert((python.version != 0) != (python.note[0] != 0));
		if (!python.version)
			continue;
		frames.known_count = 0;
		cpython_reader.read(&python, &reader, &stack, &frames);
		assert(frames.count <= stack.python.count);
	}
	return 0;
}
