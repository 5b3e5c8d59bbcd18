/* Judges a fault that only costs time, by its share of the samples.
 *
 * An audio filter's state decays into subnormal numbers, and 60% of its samples now fall right
 * after a multiply of one. The first such sample starts a burst. Two rounds later (see
 * threshold_test.h) the share is proven to be past denormal_critical, and that is the level.
 * What the fault costs on this CPU is for the caller to weigh. */
#pragma once

#include "daemon/rules/threshold_test.h"

struct time_state {
	struct threshold_test all;
	struct threshold_test thread; /* The one in focus. */
};
