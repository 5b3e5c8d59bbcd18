/* Which jobs have series of their own in the metrics. */
#pragma once

#include "daemon/analysis/job_run.h"

/* A job has them from JOB_SERIES_AGE_NS on, until this long after it was found to have ended, so
 * that every scraper gets its final totals. */
#define JOB_SERIES_KEPT_NS ((int64_t)(600 * NS_PER_S))

/* Starts as all zeros, which gives no job a series. */
struct job_series {
	unsigned limit; /* Of jobs. */
	uint64_t overflows;
};

/* Sets has_series in each record. When there are too many, a job keeps its series unless its user
 * has at least two more than the user of one that is left out. */
void job_series_choose(struct job_series *series, const struct job_list *running,
		       const struct job_list *ended, const struct string_table *strings,
		       int64_t now_ns);
