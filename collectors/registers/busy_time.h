/* The kernel's own account of busy time, for CPUs that no tick covers. */
#pragma once

#include <vecmond/base.h>

typedef void busy_time_handler(void *context, unsigned cpu, uint64_t busy_ns);

/* Reports each online CPU's total since boot, from root's /proc/stat. */
int busy_time_read(const char *root, busy_time_handler *handler, void *context);
