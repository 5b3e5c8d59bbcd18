/* The metric table, which drives both exposition formats and docs/metrics.md. */
#pragma once

#include "daemon/formats/metrics/exposition.h"

struct event_name;
struct scrape;
struct server_totals;
struct snapshot;

typedef void metric_writer(const struct scrape *scrape);

/* How a writer that serves several metrics presents this one. */
enum metric_style {
	STYLE_PLAIN,
	STYLE_SECONDS, /* The record holds nanoseconds. */
	STYLE_UNIT,    /* Counts, with their event's unit as a label. */
	STYLE_FLOPS,   /* With its precision and width. */
	STYLE_NAMED,   /* With its name: the home of extra events. */
};

struct metric {
	const char *name;
	const char *labels; /* For the reference page. A test holds the writer to them. */
	const char *help;
	enum metric_type type;
	enum metric_style style;
	metric_writer *write;
	size_t field;	     /* The offset of its value in the writer's record. */
	const char *event;   /* The event whose counts it exports. */
	const char *section; /* The reference page's heading, on the first metric under it. */
};

extern const struct metric metric_table[];
extern const size_t metric_count;

/* The row that exports an event, or for NULL the extra events. Returns NULL if it has none. */
const struct metric *metric_for_event(const struct event_name *event);

/* An event x-y that has no row becomes vecmond_x_y_total. */
struct derived_metric {
	struct metric metric;
	char name[96];
};

void metric_derive(const struct event_name *event, struct derived_metric *ret);

/* Renders a scrape into a new buffer. The snapshot is one that snapshot_decode() would accept.
 * Returns -ENOMEM. */
int metrics_render(const struct snapshot *snapshot, const struct server_totals *totals,
		   enum format format, char **ret, size_t *ret_size);
