/* The tracer as a back end of the sampler. A task can have only one tracer, so under --origin the
 * ptrace back end cannot be used. */
#pragma once

#include "collectors/tracer/x86/tracee.h"

/* Borrows the tracer, whose threads it samples. Returns 0 or a negative errno. */
int sampling_new(struct tracer *tracer, struct sampling **ret);

/* Starts a capture of the thread, with all that /proc tells of it. */
int sampling_identify(const struct tracee *tracee, struct capture *ret);

/* Samples a stopped thread. Returns whether it was running its own code, and not a system call. */
bool sampling_take(struct sampling *sampling, struct tracee *tracee);

void sampling_free(struct sampling *sampling); /* Accepts NULL. */
