/* Lets a replay pass the brief things that a program asks of the world outside: the time, and that
 * other threads be woken. Timers and OpenMP put these between any two loops.
 *
 * Their results are given as zero, and as only probable. That is no guess at the count: the walk
 * must still come to the registers of the next sample. Only a few are passed in a gap, so that
 * their time in the kernel stays small, and a loop that is steered by the clock is not followed. */
#pragma once

#include "collectors/replay/x86/machine.h"

/* For RDTSC. Returns the doubt of its results. */
uint8_t outside_read_counter(struct machine *machine);

/* These two return false, and change nothing, if the walk cannot go on. The first is for a machine
 * that has run a SYSCALL, and the second for one that has just called into the vDSO. */
bool outside_pass_system_call(struct machine *machine);
bool outside_pass_clock_call(struct machine *machine);
