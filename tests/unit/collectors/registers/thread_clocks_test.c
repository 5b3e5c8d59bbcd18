#include "collectors/registers/bpf/thread_clocks.h"
#include "tests/unit/unit.h"

/* The weight of 5,000 samples, over the nominal one, of a thread that runs for turn_ns between two.
 */
static double kept_share(uint64_t period_ns, uint64_t turn_ns)
{
	static struct thread_clocks clocks;
	static uint32_t tid;
	uint64_t weighed_ns = 0;

	tid++;
	for (uint64_t n = 0; n < 5000; n++)
		weighed_ns += thread_clocks_weigh(&clocks, tid, n * turn_ns, period_ns);
	return (double)weighed_ns / (5000.0 * (double)period_ns);
}

START_TEST(short_turns_get_the_time_that_they_had_and_others_keep_their_weight)
{
	ck_assert_double_eq_tol(kept_share(NS_PER_MS, 700 * NS_PER_US), 0.7, 0.02);
	ck_assert_double_eq(kept_share(NS_PER_MS, NS_PER_MS), 1);
	ck_assert_double_eq(kept_share(NS_PER_MS, 3 * NS_PER_MS), 1);
	ck_assert_double_eq(kept_share(250 * NS_PER_MS, 100 * NS_PER_MS), 1);
}
END_TEST

UNIT_SUITE("thread_clocks", short_turns_get_the_time_that_they_had_and_others_keep_their_weight)
