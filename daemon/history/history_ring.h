/* The inside of a history, for the code that fills it and the code that turns it into JSON.
 * Times are on CLOCK_REALTIME. Nothing here is a pid, a path or a code site. */
#pragma once

#include "daemon/history/history.h"

#include <vecmond/finding.h>
#include <vecmond/mix.h>
#include <vecmond/operations.h>

#define HISTORY_SPAN_NS (3600 * NS_PER_S)
#define HISTORY_STEP_NS (10 * NS_PER_S)
#define HISTORY_POINTS 364 /* A few more than an hour of steps, which may come slightly early. */
#define HISTORY_STARTS 32
#define HISTORY_MARKS 64

/* Averages over the step that ends at time_ns. NaN is unknown. */
struct history_point {
	uint64_t time_ns;
	float seconds;
	uint32_t cpus;	  /* Online. */
	uint32_t sampled; /* If 0, the two arrays are unknown. */
	float class_cpus[CLASS_COUNT];
	float width_cpus[WIDTH_COUNT];
	float flops_per_second;
	float coverage;	    /* Of the counters. */
	uint32_t estimated; /* The FLOPs come from replay, and not from counters. */
	float peak_share;   /* Of the CPU time that was used. */
};

/* A finding, as far as the metrics show it to everyone. */
struct history_mark {
	char id[17];
	char workload[WORKLOAD_SIZE];
	uint8_t kind;
	uint8_t severity; /* The worst that it reached. */
	uint8_t active;
	uint64_t start_ns;
	uint64_t end_ns; /* While it is active, the time of the last point. */
};

/* The host's totals in one snapshot. */
struct history_totals {
	uint64_t monotonic_ns;
	struct mix mix;
	double flops;
	size_t flop_series;
	struct operations operations;
};

struct history {
	uint64_t generation;

	struct history_point points[HISTORY_POINTS];
	uint32_t first_point;
	uint32_t point_count;
	uint64_t starts[HISTORY_STARTS]; /* When vecmond started, oldest first. */
	uint32_t start_count;
	struct history_mark marks[HISTORY_MARKS];
	uint32_t mark_count;

	/* Only the collector uses the rest. */
	bool started;
	struct history_totals step_start;
	double coverage_sum;
	uint64_t coverage_terms;
};

/* index counts from the oldest point. */
static inline const struct history_point *history_point(const struct history *history, size_t index)
{
	return &history->points[(history->first_point + index) % HISTORY_POINTS];
}

/* Each makes room by dropping the oldest entry. */
void history_add_point(struct history *history, const struct history_point *point);
void history_add_start(struct history *history, uint64_t time_ns);

/* Each puts a stored record in its place, unless the history has as much already. The record may
 * be another daemon's, from a time when both ran. */
void history_merge_point(struct history *history, const struct history_point *point);
void history_merge_start(struct history *history, uint64_t time_ns);
void history_merge_mark(struct history *history, const struct history_mark *stored);

void history_forget_outside_hour(struct history *history, uint64_t now_ns);
