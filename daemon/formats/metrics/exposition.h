/* Writes Prometheus text 0.0.4 or OpenMetrics 1.0, one family at a time.
 *
 * A sample is its labels, one call each, then its value. Samples of a family that have the same
 * labels become one series, so a scrape never holds a duplicate, and a family with no sample is
 * left out. Running out of memory is reported once, by exposition_finish(). */
#pragma once

#include <vecmond/base.h>

enum format { FORMAT_TEXT, FORMAT_OPENMETRICS };

enum metric_type {
	METRIC_COUNTER, /* Its name ends in _total. Samples with the same labels add up. */
	METRIC_GAUGE,	/* Likewise. */
	METRIC_HIGHEST, /* A gauge that takes the highest of the samples with the same labels. */
};

struct exposition;

struct exposition *exposition_new(enum format format); /* NULL without memory. */

/* Ends the family before it. Borrows name and help until the next family or the finish. */
void exposition_family(struct exposition *out, const char *name, enum metric_type type,
		       const char *help);

/* The value is valid UTF-8. */
void exposition_label(struct exposition *out, const char *name, const char *value);
void exposition_label_number(struct exposition *out, const char *name, uint64_t value);

/* Ends a sample. Values are written to six decimal places. */
void exposition_value(struct exposition *out, double value);

/* Hands over the text, which is NUL-terminated. Returns -ENOMEM. */
int exposition_finish(struct exposition *out, char **ret, size_t *ret_size);

void exposition_free(struct exposition *out); /* Accepts NULL. */
DEFINE_CLEANUP(struct exposition *, exposition_free)
