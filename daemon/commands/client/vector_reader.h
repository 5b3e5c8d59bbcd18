/* Reads the reply to an instant query of Prometheus as it arrives, one series at a time, so that a
 * long reply takes no more memory than a short one:
 *
 *     {"status": "success", "data": {"resultType": "vector", "result": [SERIES, ...]}}
 *
 * Whether the reply was whole and good is known only at its end. So use what the visitor has
 * gathered only after vector_reader_finish() has returned 0. */
#pragma once

#include <vecmond/problem.h>

#include <cjson/cJSON.h>

/* Of one series, and of all that stands around the series. */
#define VECTOR_PART_SIZE_MAX 65536

struct series {
	const cJSON *labels;
	double time; /* Of the query, in Unix seconds by Prometheus's clock. */
	double value;
};

/* Returns "" for a label that the series does not have, which to Prometheus is the same. */
const char *series_label(const struct series *series, const char *name);

/* A negative errno ends the reading. */
typedef int series_visitor(void *context, const struct series *series);

struct vector_part {
	size_t size;
	char text[VECTOR_PART_SIZE_MAX];
};

/* Set the first three members, and leave the rest zero. */
struct vector_reader {
	series_visitor *visitor;
	void *context;
	struct problem *problem;
	unsigned depth; /* The brackets and braces that are open. */
	bool in_string, after_backslash, in_series, after_series;
	struct vector_part series, envelope;
};

/* Takes a struct vector_reader, and fits api_consumer. */
int vector_reader_feed(void *reader, const char *bytes, size_t size);

/* Fails for a reply that is cut short, or that reports an error or a warning. */
int vector_reader_finish(const struct vector_reader *reader);
