/* The tracer as a back end of the sampler. */
#pragma once

#include "collectors/tracer/x86/tracee.h"

extern const struct register_backend sampling_backend;

/* Starts a capture of the thread, with all that /proc tells of it. */
int sampling_identify(const struct tracee *tracee, struct capture *ret);

/* Samples a stopped thread. Returns whether it was running its own code, and not a system call. */
bool sampling_take(struct tracer *tracer, struct tracee *tracee);

void sampling_discard_queue(struct tracer *tracer);
