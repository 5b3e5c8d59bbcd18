/* Measures how much of a gap between two samples the timer's interrupt takes.
 *
 * That is 1 or 2 µs on bare metal and up to 35 in a virtual machine. A thread cannot be asked,
 * since the kernel charges the interrupt to it. But a thread that does nothing but read the clock
 * sees each interrupt as a jump in the time. */
#pragma once

#include <vecmond/base.h>

/* Call it while a timer takes samples of the calling thread every period_ns. It spins for up to
 * eight periods. Returns the typical length of an interrupt, or 0 if too few were seen. */
uint64_t interrupt_cost_measure(uint64_t period_ns);

/* The last few measurements. Starts as all zeros. */
struct interrupt_costs {
	uint64_t latest_ns[3];
	unsigned count;
};

/* Takes a measurement, unless it is 0. Returns the length to reckon with, or 0 if there is none. */
uint64_t interrupt_costs_add(struct interrupt_costs *costs, uint64_t measured_ns);

/* The gaps of one try. */
struct gap_plan {
	uint64_t interrupt_ns; /* 0 if it is not known yet. */
	uint64_t running_ns[2];
};

/* The gaps differ from each other and from one try to the next. A short call that repeats could
 * otherwise look the same in both, and they would agree on a wrong count every time. The first is
 * about typical_ns long. */
struct gap_plan gap_plan_make(uint64_t typical_ns, uint64_t interrupt_ns, unsigned *seed);

/* How long a thread ran between two samples that came elapsed_ns apart. Returns 0 if the gap is of
 * no use: the timer was late, so something else had the CPU, or interrupts are too slow. */
uint64_t gap_running_time(const struct gap_plan *plan, unsigned gap, uint64_t elapsed_ns);
