/* What the collector keeps of root's powers. daemon/child.h has the children's side. */
#pragma once

#include <vecmond/base.h>

/* Gives up, for good, every capability that the collector does not use, and forbids core dumps and
 * tracing. Call it before starting any thread. */
int privileges_reduce(bool keep_sys_admin);

/* Captures hold other people's registers, so no core dump or debugger may read this process. */
int privileges_hide_memory(void);
