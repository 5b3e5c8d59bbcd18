/* Keeps fast samples from standing for more CPU time than their thread has had.
 *
 * A capture takes its thread off the CPU for a moment, and the scheduler may then give the CPU to
 * a rival. So the turns of a thread that shares its CPU tend to end at a tick, and each has a
 * sample although it was shorter than the period. At 997 Hz that overstated a thread by a third.
 * The thread's own CPU clock shows by how much. Pure. */
#pragma once

#include <vecmond/base.h>

#define THREAD_CLOCKS 1024 /* Threads whose ids collide are left as they are. */

/* Starts as all zeros. */
struct thread_clocks {
	struct thread_clock {
		uint32_t tid;
		uint64_t cpu_ns;   /* At its latest sample. */
		int64_t excess_ns; /* How far the weights of its samples are ahead of its clock. */
	} each[THREAD_CLOCKS];
};

/* Returns the weight that a sample should have. cpu_ns is all that its thread has run so far. */
uint64_t thread_clocks_weigh(struct thread_clocks *clocks, uint32_t tid, uint64_t cpu_ns,
			     uint64_t weight_ns);
