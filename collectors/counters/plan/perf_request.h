/* What to count: the fields of perf_event_attr that vecmond uses. */
#pragma once

#include <vecmond/base.h>

#include <linux/perf_event.h>

struct perf_request {
	uint32_t type;
	uint64_t config[3]; /* config, config1 and config2. */
	bool exclude_user;
	bool exclude_kernel;
	bool exclude_hv;
	bool exclude_guest;
	unsigned precise_level; /* Above 0 it needs a period. */
	uint64_t period;
};
