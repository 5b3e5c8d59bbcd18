#include "collectors/registers/task/interrupt_cost.h"

#define JUMP_MIN_NS 500 /* Reading the clock takes a tenth of this. */
#define JUMPS 4		/* The first finds cold caches, and the median of the others counts. */
#define PERIODS_MAX 8

static uint64_t median_of_three(const uint64_t values[static 3])
{
	return MAX(MIN(values[0], values[1]), MIN(MAX(values[0], values[1]), values[2]));
}

uint64_t interrupt_cost_measure(uint64_t period_ns)
{
	uint64_t last_ns = clock_ns(CLOCK_MONOTONIC), end_ns = last_ns + PERIODS_MAX * period_ns;
	uint64_t jumps_ns[JUMPS] = { 0 }, first_ns = 0;

	while (last_ns < end_ns) {
		uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), jump_ns = now_ns - last_ns;

		if (jump_ns >= JUMP_MIN_NS) {
			first_ns = first_ns ?: last_ns;

			/* Lesser things disturb a thread too, so take the longest of each period.
			 */
			uint64_t period = (last_ns - first_ns + period_ns / 2) / period_ns;

			if (period < JUMPS)
				jumps_ns[period] = MAX(jumps_ns[period], jump_ns);
		}
		if (first_ns && now_ns > first_ns + JUMPS * period_ns - period_ns / 2)
			return median_of_three(jumps_ns + 1);
		last_ns = now_ns;
	}
	return 0;
}
