#include "collectors/registers/bpf/thread_clocks.h"

/* Ticks that are further apart than this hardly change the scheduler's turns. */
#define FAST_PERIOD_NS (8 * NS_PER_MS)

/* An excess is taken off over about this many samples, so that their weights stay alike. */
#define SPREAD_SAMPLES 16

/* A thread that has run this long unseen starts afresh, and weights fall no further behind. */
#define MEMORY_NS (100 * NS_PER_MS)

uint64_t thread_clocks_weigh(struct thread_clocks *clocks, uint32_t tid, uint64_t cpu_ns,
			     uint64_t weight_ns)
{
	if (weight_ns > FAST_PERIOD_NS)
		return weight_ns;

	struct thread_clock *clock = &clocks->each[tid % THREAD_CLOCKS];
	if (clock->tid != tid || cpu_ns < clock->cpu_ns || cpu_ns > clock->cpu_ns + MEMORY_NS) {
		*clock = (struct thread_clock){ .tid = tid, .cpu_ns = cpu_ns };
		return weight_ns;
	}

	/* Weights that are behind are not raised: the time of ticks that were passed over or lost
	 * has been counted elsewhere. */
	int64_t excess_ns =
		clock->excess_ns + (int64_t)weight_ns - (int64_t)(cpu_ns - clock->cpu_ns);
	uint64_t trim_ns = MIN((uint64_t)MAX(excess_ns, 0) / SPREAD_SAMPLES,
			       weight_ns - weight_ns / SPREAD_SAMPLES);

	clock->cpu_ns = cpu_ns;
	clock->excess_ns = MAX(excess_ns - (int64_t)trim_ns, -(int64_t)MEMORY_NS);
	return weight_ns - trim_ns;
}
