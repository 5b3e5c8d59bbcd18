/* One floating-point trap, from its SIGFPE to the instruction's ordinary result. */
#pragma once

#include "collectors/tracer/x86/tracee.h"

/* Returns a signal that is the program's own and must be delivered, or 0, or -ESRCH if the thread
 * is ending. */
int trap_take(struct tracer *tracer, struct tracee *tracee);

/* What a stop costs a thread beyond the tracer's own time: two wake-ups, often of another CPU. */
#define STOP_COST_NS ((int64_t)(40 * NS_PER_US))
