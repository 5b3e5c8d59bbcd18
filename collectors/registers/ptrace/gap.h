/* Takes gap samples of a stopped thread, by letting it run twice for a moment.
 *
 * That needs no more than the right to trace it, where a timer would need perf events, which Debian
 * and most containers refuse to ordinary users.
 *
 * The length of a gap is the CPU time that the kernel has charged to the thread. Two costs are in
 * that time and are taken off: the way out of one stop and into the next, and the interrupt that
 * ends the gap. */
#pragma once

#include "collectors/registers/ptrace/stop.h"
#include "collectors/registers/task/interrupt_cost.h"
#include "collectors/registers/task/native.h"

#include <vecmond/gap_samples.h>

/* Starts zeroed. */
struct gap_taker {
	struct gap_samples samples;
	bool complete; /* Whether the last try has filled in the samples. */
	struct interrupt_costs interrupts;
	unsigned seed;
};

/* For a thread in STOP_READY, of which capture is a capture in user mode. It takes about 2 ms, in
 * most of which the thread runs, and gives up if other work takes the thread's CPU. Returns the
 * state of the stop. Of the samples' location it sets only the address. */
enum stop_state gap_take(struct gap_taker *taker, const struct native *native, struct stop *stop,
			 const struct capture *capture);
