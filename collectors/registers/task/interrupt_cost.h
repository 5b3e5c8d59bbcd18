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
