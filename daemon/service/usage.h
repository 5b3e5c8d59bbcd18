/* What vecmond itself costs: the collector, the server and past children together. */
#pragma once

#include <vecmond/snapshot.h>

/* CPU time is always current. The rest takes reads of /proc, so it is renewed only if with_sizes
 * is set. server may be 0. */
void usage_update(struct process_usage *usage, pid_t server, bool with_sizes);
