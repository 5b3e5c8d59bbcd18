/* What the collector keeps of root's powers. daemon/child.h has the children's side. */
#pragma once

#include <vecmond/base.h>

/* Gives up, for good, every capability that the collector does not use, forbids core dumps and
 * tracing, and raises the soft limit on descriptors. Call it before starting any thread. */
int privileges_reduce(bool keep_sys_admin);

/* Captures hold other people's registers, so no core dump or debugger may read this process. */
int privileges_hide_memory(void);
