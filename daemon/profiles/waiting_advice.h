/* Says why a process waits, or takes turns on its CPUs, and what to change. Pure.
 *
 * One process cannot tell the cause by itself. The rank that waits is not the one with too much
 * work, and too many threads may be spread over several workers. So it is told of its peers. */
#pragma once

#include "daemon/profiles/callers.h"

#include <vecmond/opportunity.h>

/* How a rank compares with the other ranks on this host. All zeros if they are even. */
struct imbalance {
	unsigned ranks;
	double busiest_to_mean; /* The ratio of their work. */
	uint64_t lag_ns;	/* How much less this one has worked than the busiest. */
	bool all_wait;		/* None has worked lately. */
};

/* How the threads of a whole program fit its CPUs. All zeros if they do. */
struct oversubscription {
	unsigned threads; /* That want to run at once. */
	unsigned processes;
	unsigned cpus;		 /* That they are allowed on. */
	unsigned available_cpus; /* The job's, or else the host's. */
};

struct peers {
	struct imbalance imbalance;
	struct oversubscription oversubscription;
};

/* Whether there is enough of it for advice, and enough samples have shown it. */
bool waiting_is_notable(const struct function_times *times, const struct waiting *waiting);

/* Returns false if there is nothing to say. The reason is spin, imbalance or oversubscribed. */
bool waiting_advise(const struct function_times *times, const struct waiting *waiting,
		    const struct waiting_call *call, const struct peers *peers,
		    struct string_table *strings, struct opportunity *ret);
