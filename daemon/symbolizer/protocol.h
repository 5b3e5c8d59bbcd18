/* What the collector and the symbolizer say to each other: a request, with a workload's file and
 * perhaps its debug file as descriptors, then one reply. Offsets are in the file. */
#pragma once

#include <vecmond/base.h>

#define REQUEST_SECONDS 5
#define REQUEST_OFFSETS_MAX 32
#define BUILD_ID_SIZE 129 /* In hexadecimal. */

enum symbolizer_task { TASK_NAME_OFFSETS, TASK_FIND_FAST_MATH };

struct symbolizer_request {
	enum symbolizer_task task;
	uint32_t count;
	uint64_t offsets[REQUEST_OFFSETS_MAX];
};

/* How to find and recognize a file's separate debug file. Strings are empty where it has none. */
struct elf_identity {
	char build_id[BUILD_ID_SIZE];
	char debug_link[256];
	uint32_t debug_crc;
};

struct code_name {
	char symbol[128];
};

struct symbolizer_reply {
	struct elf_identity identity;
	union {
		struct code_name names[REQUEST_OFFSETS_MAX];
		uint64_t fast_math_offset; /* Of the start-up code, or 0. */
	};
};
