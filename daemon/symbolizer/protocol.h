/* What the collector and the symbolizer say to each other: a request, with a workload's file and
 * perhaps its debug file as descriptors, then one reply. Offsets are in the file. In a JIT
 * compiler's image they are the addresses that its sections have. */
#pragma once

#include <vecmond/base.h>

#define REQUEST_SECONDS 5
/* An open file keeps its volume mounted, so neither side keeps one longer than this. */
#define HOLD_SECONDS 2
#define REQUEST_VARIABLES_MAX 2
#define REQUEST_OFFSETS_MAX 16
#define BUILD_ID_SIZE 129 /* In hexadecimal. */

#define PLACES_MAX 4
#define UNWIND_REGISTERS 32

enum symbolizer_task {
	TASK_NAME_OFFSETS,
	TASK_NAME_FUNCTIONS, /* The same without lines, which can take tens of MiB to read. */
	TASK_FIND_FAST_MATH,
	TASK_FIND_RULE,
	TASK_FIND_VARIABLES,
};

struct wanted_variable {
	char name[32];
	uint32_t size; /* 0 for any. Knowing it spares a search the names of most other symbols. */
};

struct symbolizer_request {
	enum symbolizer_task task;
	uint32_t count;
	bool is_image;
	union {
		uint64_t offsets[REQUEST_OFFSETS_MAX];
		struct wanted_variable variables[REQUEST_VARIABLES_MAX];
	};
};

/* How to find and recognize a file's separate debug file. Strings are empty where it has none. */
struct elf_identity {
	char build_id[BUILD_ID_SIZE];
	char debug_link[256];
	uint32_t debug_crc;
};

struct source_place {
	char function[192]; /* Demangled and shortened. */
	char file[256];
	uint32_t line;
};

struct code_name {
	uint64_t start; /* Of the function, or of the stretch between two that are known. */
	uint64_t end;
	char symbol[128];
	/* Innermost first: the user's inlined functions, if any, and then the symbol's own. */
	uint32_t place_count;
	struct source_place places[PLACES_MAX];
};

/* Lower bases are registers, by DWARF's numbers. */
enum { BASE_CFA = UNWIND_REGISTERS, BASE_NONE };

/* Is base + offset, or if it is loaded, the word at that address + addend. */
struct unwind_value {
	uint8_t base;
	uint8_t loaded;
	int16_t addend;
	int32_t offset;
};

/* How to get from the registers at one instruction to those of the function's caller. */
struct unwind_rule {
	uint8_t found;
	uint8_t interrupted;		    /* The caller made no call: this is a signal's frame. */
	struct unwind_value cfa;	    /* The caller's stack pointer. */
	struct unwind_value return_address; /* BASE_NONE in a thread's first function. */
	struct unwind_value registers[UNWIND_REGISTERS];
};

/* A rule, or the lack of one, and the offsets between which that holds. */
struct unwind_stretch {
	uint64_t start;
	uint64_t end;
	struct unwind_rule rule;
};

struct symbolizer_reply {
	struct elf_identity identity;
	union {
		struct code_name names[REQUEST_OFFSETS_MAX];
		struct unwind_stretch unwind;
		/* From where the file's start would be if it were mapped as its code is. 0 for one
		 * that it lacks. */
		uint64_t variables[REQUEST_VARIABLES_MAX];
		uint64_t fast_math_offset; /* Of the start-up code, or 0. */
	};
};

/* Only so much of a reply is filled in and sent. */
static inline size_t symbolizer_reply_size(const struct symbolizer_request *request)
{
	bool has_names = request->task == TASK_NAME_OFFSETS || request->task == TASK_NAME_FUNCTIONS;

	return offsetof(struct symbolizer_reply, names) +
	       (has_names ? request->count * sizeof(struct code_name)
			  : sizeof(struct unwind_stretch));
}
