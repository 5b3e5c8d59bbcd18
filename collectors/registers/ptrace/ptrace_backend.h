/* Captures through ptrace, which needs no privilege for one's own processes but stops them briefly.
 *
 * The tracer is a thread of this process, since Yama lets only an ancestor trace. So the process
 * gets a SIGCHLD for each stop, and a wait for a child of its own can report such a stop, which it
 * should ignore. It must wait with __WNOTHREAD. */
#pragma once

#include "collectors/registers/backend.h"

extern const struct register_backend ptrace_backend;
