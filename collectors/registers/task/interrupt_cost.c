#include "collectors/registers/task/interrupt_cost.h"

#define JUMP_MIN_NS 500 /* Reading the clock takes a tenth of this. */
#define JUMPS 4		/* The first finds cold caches, and the median of the others counts. */
#define PERIODS_MAX 8

/* The first gap as a multiple of its typical length, and the second as a multiple of the first. */
#define FIRST_GAP_MIN 0.75
#define FIRST_GAP_MAX 1.25
#define SECOND_GAP_MIN 1.3
#define SECOND_GAP_MAX 1.8

#define LATENESS_MAX 0.2 /* As a share of the planned time. */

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

uint64_t interrupt_costs_add(struct interrupt_costs *costs, uint64_t measured_ns)
{
	if (measured_ns > 0)
		costs->latest_ns[costs->count++ % ARRAY_LEN(costs->latest_ns)] = measured_ns;
	return costs->count < ARRAY_LEN(costs->latest_ns) ? costs->latest_ns[0]
							  : median_of_three(costs->latest_ns);
}

static double random_between(double low, double high, unsigned *seed)
{
	return low + (high - low) * rand_r(seed) / RAND_MAX;
}

struct gap_plan gap_plan_make(uint64_t typical_ns, uint64_t interrupt_ns, unsigned *seed)
{
	double first_ns = (double)typical_ns * random_between(FIRST_GAP_MIN, FIRST_GAP_MAX, seed);
	double second_ns = first_ns * random_between(SECOND_GAP_MIN, SECOND_GAP_MAX, seed);

	return (struct gap_plan){ interrupt_ns, { (uint64_t)first_ns, (uint64_t)second_ns } };
}

uint64_t gap_running_time(const struct gap_plan *plan, unsigned gap, uint64_t elapsed_ns)
{
	double lateness =
		(double)elapsed_ns / (double)(plan->running_ns[gap] + plan->interrupt_ns) - 1;

	if (lateness > LATENESS_MAX || lateness < -LATENESS_MAX || plan->interrupt_ns == 0 ||
	    plan->interrupt_ns > plan->running_ns[gap])
		return 0;
	return elapsed_ns - plan->interrupt_ns;
}
