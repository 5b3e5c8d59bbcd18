/* Finds the widest vector registers that perf samples here, by sampling the calling thread. */
#pragma once

#include "collectors/registers/perf/event.h"

#include <vecmond/problem.h>

struct host;

struct perf_support {
	enum sample_plan plan;
	enum simd_layout layout;
	double units_per_ns; /* Of the event's period. */
};

/* Runs for some milliseconds. Returns -EBADMSG if the kernel took a request and then gave no
 * record, or one that does not decode exactly. */
int perf_support_find(const struct sampling_ops *ops, const struct host *host,
		      struct problem *problem, struct perf_support *ret);
