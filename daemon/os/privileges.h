/* What each of vecmond's processes keeps of root's powers. */
#pragma once

#include <vecmond/base.h>

/* Gives up, for good, every capability that the collector does not use, and forbids core dumps and
 * tracing. Call it before starting any thread. */
int privileges_reduce(bool keep_sys_admin);

/* The first call in a child. It becomes user vecmond, or nobody, if it is root, gives up every
 * capability for good, and takes name as its task name. */
int privileges_drop_all(const char *name);

/* Captures hold other people's registers, so no core dump or debugger may read this process. */
int privileges_hide_memory(void);
