/* Captures from perf's own samples. They hold no code, so a thread reads that from the task. */
#pragma once

#include "collectors/registers/backend.h"

struct sampling_ops;

/* With the vector registers that the PMU's driver puts in a sample. */
extern const struct register_backend perf_backend;

/* With none, on a timer. It gives the instruction mix where nothing else works. */
extern const struct register_backend clock_backend;

/* perf_backend's open(), on a kernel of the caller's choice. */
int perf_backend_open(const struct sampling_ops *ops, const struct backend_setup *setup,
		      struct problem *problem, void **ret);
