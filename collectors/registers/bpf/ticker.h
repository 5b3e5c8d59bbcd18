/* One CPU's share of the BPF back end: the timer that runs `tick`, and the pinned thread that
 * `tick` wakes and that runs `grab`. That thread also turns the timer of gap.bpf.h on and off. */
#pragma once

#include "collectors/registers/bpf/programs.h"
#include "collectors/registers/task/interrupt_cost.h"

struct ticker;

/* Borrows programs. On success, problem says if the thread has no real-time priority. */
int ticker_start(const struct backend_setup *setup, const struct programs *programs, unsigned cpu,
		 uint64_t period_ns, struct problem *problem, struct ticker **ret);

/* Fails quickly, and for the same reasons as ticker_start(), if no timer may be opened. */
int ticker_probe(const struct host *host, struct problem *problem);

int ticker_set_period(struct ticker *ticker, uint64_t period_ns);

/* As the back end's check_cpu(). */
bool ticker_check(struct ticker *ticker, struct tick_losses *ret);

/* Of the gap samples that this CPU began last. */
struct gap_plan ticker_gap_plan(const struct ticker *ticker);

bool ticker_responsive(const struct ticker *ticker);

void ticker_free(struct ticker *ticker); /* Accepts NULL. */
DEFINE_CLEANUP(struct ticker *, ticker_free)
