/* A process's memory, or whatever a test puts in its place. */
#pragma once

#include <vecmond/base.h>

struct memory_reader {
	/* Returns false unless all of it could be read. */
	bool (*read)(void *context, uint64_t address, void *target, size_t size);
	void *context;
};
