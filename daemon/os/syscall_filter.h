/* The allow-list of system calls under which a child runs. */
#pragma once

/* From here on, every thread gets EPERM from a system call that is neither in this NULL-terminated
 * list nor needed to manage memory, tell the time, log and exit. Names that this architecture
 * lacks are skipped, so a list has every architecture's name for a call. */
int syscall_filter_load(const char *const allowed[]);
