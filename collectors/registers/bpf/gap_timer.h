/* Makes one CPU run the program `gap` four times, at unequal distances.
 *
 * A timer has only one period, so there are four. They start together, and only the first tick of
 * each is used.
 *
 * That comes a random few milliseconds after the capture that started them. On a crowded CPU, a
 * thread goes on after a capture mostly if its turn had just begun. Its caches are then still cold,
 * and samples that followed at once would show too low a rate. */
#pragma once

#include "collectors/registers/bpf/programs.h"
#include "collectors/registers/task/interrupt_cost.h"

struct gap_timer;

/* Borrows programs. When the program asks for a wake-up, it goes to the pollers of ring_fd, which
 * is an event of the same CPU with a ring. Errors are those of perf_event_open(). */
int gap_timer_new(const struct programs *programs, unsigned cpu, int ring_fd,
		  struct gap_timer **ret);

/* For the thread that is pinned to the CPU. Now and then it first measures the interrupt on itself,
 * which takes half a millisecond. */
void gap_timer_switch(struct gap_timer *timer, bool on);

/* Of the gaps that were started last. For any thread. */
struct gap_plan gap_timer_plan(const struct gap_timer *timer);

void gap_timer_free(struct gap_timer *timer); /* Accepts NULL. */
DEFINE_CLEANUP(struct gap_timer *, gap_timer_free)
