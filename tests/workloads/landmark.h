/* What the landmark workload puts where a capture should find it. */
#pragma once

#include <stdint.h>

#define LANDMARK_MAGIC UINT64_C(0x6c616e646d61726b)
#define LANDMARK_RUNTIME UINT64_C(0x20000000) /* Where its imitation of an interpreter is. */
#define LANDMARK_FRAMES 5
#define LANDMARK_GAP (24 << 10) /* Of untouched stack, below a thread's plaque. */

/* In the stack of each thread. While one spins, a register holds its address. */
struct landmark_plaque {
	uint64_t magic;
	uint64_t address; /* Its own. */
	uint64_t thread;  /* 0 for the first. */
};

#ifdef __aarch64__
#define LANDMARK_REGISTER "x20"
#define LANDMARK_DWARF_REGISTER 20
#else
#define LANDMARK_REGISTER "r13"
#define LANDMARK_DWARF_REGISTER 13
#endif

struct landmark_code {
	uint64_t name;
	uint64_t first_line;
};

/* Frame N of thread T is at position 100 * T + N. */
struct landmark_frame {
	struct landmark_frame *previous;
	struct landmark_code *code;
	uint64_t position;
};

struct landmark_thread {
	struct landmark_thread *next;
	uint64_t id;
	struct landmark_frame *frame;
};

struct landmark_runtime {
	struct landmark_thread **interpreter;
	struct landmark_thread *first_thread;
	struct landmark_thread threads[2];
	struct landmark_frame frames[2][LANDMARK_FRAMES];
	struct landmark_code code;
};
