/* Finds out a CPU's vendor and model, on any architecture, from the kernel's files alone. */
#pragma once

#include <vecmond/host.h>

/* What cannot be read is left empty or 0. */
struct cpu_identity identity_read(const char *root, unsigned cpu);
