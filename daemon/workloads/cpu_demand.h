/* How much a process's threads have wanted to run, and where they may. Nothing that this reads
 * waits for the process. */
#pragma once

#include <vecmond/cpu_list.h>

struct cpu_demand {
	uint64_t runnable_ns; /* On a CPU or waiting for one, summed over the threads that exist. */
	struct cpu_list allowed; /* For at least one of them. */
	unsigned host_cpus;
};

/* Returns -ENODATA if the kernel does not count such time (CONFIG_SCHED_INFO). */
int cpu_demand_read(uint32_t pid, struct cpu_demand *ret);
