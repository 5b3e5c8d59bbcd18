/* Notices a program that has more threads ready to run than CPUs to run them on.
 *
 * For example, two Python workers on two CPUs each start a BLAS thread for every CPU. The kernel
 * counts how long each thread runs or is queued. Here that comes to four seconds in each second,
 * so four threads want two CPUs. Threads that sleep do not count, however many there are. */
#pragma once

#include "daemon/analysis/asker.h"

struct program;

/* One program's. Starts as all zeros. */
struct demand_watch {
	uint64_t first_ns; /* The times of the first and the latest reading. */
	uint64_t read_ns;
	uint64_t crowded_ns; /* How much of the time between them it had too many threads. */
};

/* Reads the program's demand if that is due, and tells its processes what follows. */
void oversubscription_judge(struct program *program, const struct asker *asker, uint64_t now_ns);
