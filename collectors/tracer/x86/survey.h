/* What the files that a process has mapped say about tracing it. */
#pragma once

#include "collectors/tracer/x86/tracee.h"

/* Tells the listener of code in which births go unseen, and notes whether marks are unsafe.
 * It reads the memory map only if code has been loaded since the last call. */
void survey_process(const struct tracer *tracer, const struct tracee *tracee);
