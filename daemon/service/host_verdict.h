/* The one verdict on the host, which the API, the metrics and systemd all show.
 *
 * "Healthy" is a claim about now: most busy time was observed, and most of that was found healthy.
 */
#pragma once

#include <vecmond/snapshot.h>

/* CPU time in seconds, by what became of it. */
struct host_load {
	double busy;
	double unobserved;
	double left_out; /* The part of that on CPUs that are not sampled. */
};

/* Starts as all zeros. */
struct host_judge {
	uint64_t first_ns; /* Of the first and the last snapshot, on CLOCK_MONOTONIC. */
	uint64_t last_ns;
	struct host_load totals; /* In the last snapshot. */
	struct host_load recent; /* Fades with age, as does the span that it covers. */
	double recent_span;
};

/* Fills in the verdict of a snapshot's status and what it rests on. Give it every snapshot. */
void host_judge(struct host_judge *judge, struct snapshot *snapshot);
