/* Takes replay's three samples of a function in this thread, by running it one instruction at a
 * time. So the number of instructions between them is known from the CPU itself. */
#pragma once

#include <vecmond/replay.h>

struct stepped {
	struct replay_sample samples[REPLAY_SAMPLES];
	uint64_t instructions[REPLAY_SAMPLES]; /* Before each sample. */
	uint8_t stacks[REPLAY_SAMPLES][REPLAY_STACK_BYTES];
	struct vector_registers registers[REPLAY_SAMPLES];
};

/* Samples when the function has run these numbers of instructions. With a mark, only those at that
 * address count. The samples have the low 16 bytes of the vectors, and no masks. */
void step_through(void (*function)(void), const void *mark, const uint64_t when[REPLAY_SAMPLES],
		  struct stepped *ret);

/* With this process's memory, and default limits. */
struct replay_request stepped_request(const struct stepped *stepped);
