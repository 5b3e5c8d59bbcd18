/* Keeps descriptors from running out where it would stop the serving. Counters and the sampler
 * open several for every CPU, and take all that are left if there are too few. */
#pragma once

#include <vecmond/base.h>

/* Raises the soft limit to the hard one, and returns it. */
uint64_t descriptors_raise_limit(void);

/* Descriptors that are held back while the sources open theirs. */
struct descriptor_reserve {
	int fds[6];
	size_t count;
};

/* Holds none, and costs nothing, if the limit is ample for this many CPUs. */
struct descriptor_reserve descriptors_reserve(uint64_t limit, unsigned cpus);

void descriptors_release(struct descriptor_reserve *reserve);
