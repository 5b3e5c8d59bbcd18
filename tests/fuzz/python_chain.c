/* Any layout over any memory. The input is the layout, and then the memory from address 0 on. */
#include <assert.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct memory {
	const uint8_t *bytes;
	size_t size;
	unsigned reads;
};

static void read_memory(void *source, void *target, size_t size, uint64_t address)
{
	struct memory *memory = source;

	memory->reads++;
	if (address < memory->size && size <= memory->size - address)
		memcpy(target, memory->bytes + address, size);
}

#define PYTHON_READ read_memory
#include <vecmond/python_chain.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct python_layout layout;
	struct python_chain chain;

	if (size < sizeof(layout))
		return 0;

	struct memory memory = { data + sizeof(layout), size - sizeof(layout), 0 };

	memcpy(&layout, data, sizeof(layout));
	python_read_chain(&memory, &layout, 0, &chain);
	assert(chain.cut ? chain.count == PYTHON_FRAMES_MAX : chain.count <= PYTHON_FRAMES_MAX);
	assert(memory.reads <= 4 * PYTHON_THREADS_MAX + 6 * PYTHON_FRAMES_MAX + 4);
	return 0;
}
