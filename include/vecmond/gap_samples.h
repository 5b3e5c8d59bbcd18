/* Three samples of one thread, a short gap apart, from which replay counts what it did.
 *
 * The thread must have run in user mode all the way from the first to the last: a back end drops
 * samples between which it was preempted, took a page fault or was seen in the kernel. Like a
 * capture, they hold other people's secrets and never leave the collector. */
#pragma once

#include <vecmond/capture.h>
#include <vecmond/replay.h>

#define GAP_NS (100 * NS_PER_US) /* About as long as a gap, with the interrupt. */

struct gap_sample {
	/* Its two pointers are left NULL, so that the whole can be copied. */
	struct replay_sample state;
	uint8_t stack[REPLAY_STACK_BYTES];
	bool has_registers;
	struct vector_registers registers;
};

struct gap_samples {
	struct task_identity task;
	uint32_t cpu;
	uint64_t time_ns; /* CLOCK_MONOTONIC, of the first. */
	uint64_t cost_ns; /* What taking them took from the thread, roughly. */
	/* Of the middle sample. What is counted is credited to the function there. */
	struct code_location location;
	struct gap_sample samples[REPLAY_SAMPLES];
};
