/* Instant queries to a Prometheus. Errors are negative errno values, explained in problem. */
#pragma once

#include "daemon/commands/client/http.h"
#include "daemon/commands/client/vector_reader.h"

/* Of a label's value that goes into a query, with its NUL. */
#define LABEL_SIZE_MAX 256

struct prometheus {
	struct api_client *client; /* Borrowed. */
	uint64_t timeout_ns;	   /* For all queries together, from the first on. */
	uint64_t deadline_ns;	   /* 0 before the first. */
	struct problem problem;
};

/* A string of PromQL, with its quotes. */
struct quoted {
	char text[(sizeof("\\x00") - 1) * LABEL_SIZE_MAX + sizeof("\"\"")];
};

/* Others' text enters a query only through this, and only after = or !=, never as a pattern. */
struct quoted promql_quote(const char *text);

/* Calls visitor for each series of the answer. On failure, discard what it has gathered. */
int prometheus_query(struct prometheus *prometheus, series_visitor *visitor, void *context,
		     const char *format, ...) PRINTF(4, 5);
