/* Corrects one counter for multiplexing. Pure.
 *
 * Each interval's difference is scaled by itself and the caller adds the results up. Scaling the
 * cumulative figures instead would give a total that can fall. */
#pragma once

#include "collectors/counters/perf_ops.h"

/* A counter that waited no longer than this was only waiting for its turn, and its next run stands
 * for the wait too. What happened during a longer wait is unknown, and stays out of the total. */
#define SCALER_GAP_MAX_NS (500 * NS_PER_MS)

/* All zeros for a counter that has just been opened. */
struct scaler {
	struct reading last;
	uint64_t gap_ns; /* Time that the next run has to stand for. */
	double rate;	 /* Counts each nanosecond, and the coverage, when it was last enabled. */
	double coverage;
};

/* One interval of one counter. With no running time its count is unknown, and value is 0. */
struct step {
	double value;
	double raw;
	uint64_t enabled_ns;
	uint64_t running_ns;
};

/* span_ns is the time since the last step, for a counter that was disabled on purpose for a part of
 * it, and else 0. Returns -ESTALE if the counter's clock stood still or anything ran backwards: it
 * is dead. */
int scaler_step(struct scaler *scaler, struct reading now, uint64_t span_ns, struct step *ret);

/* An interval in which the counter was disabled on purpose. It is taken to go on at its last rate,
 * so that a total grows evenly. If there is none, the next run stands for the interval. */
struct step scaler_rest(struct scaler *scaler, uint64_t elapsed_ns);

/* The share of the interval in which the counter ran, from 0 to 1. */
double step_coverage(const struct step *step);
