/* A kernel whose counters do as a script says. tests/e2e/scripted_host.py writes such scripts.
 *
 * Each line is a rule of KEY=VALUE words. Its selectors say which counters it is about, and its
 * effects what they do. Later rules override earlier ones.
 *
 *   Selectors  type=N  config=N  precise=LEVEL  cpus=LIST
 *              on=cpu|task|self (self is the calling thread, as in the self-test)
 *              kernel=1  guest=1 (requests that do not exclude the kernel, or guests)
 *   Effects    rate=N        counts each second while it runs
 *              spread=X      the rate on CPU n is rate * (1 + n * X)
 *              count=N       a read gives this, whatever the time
 *              cost=N        general counters that it takes; 0 at first
 *              counters=N    general counters of the PMU: a larger group fails to open
 *              held=N        of those, how many others hold: a larger group never runs
 *              share=X       runs for this share of the time, in place of its fair share
 *              tick=SECONDS  each read moves its clock on by this much, in place of real time
 *              epoch=N       counters opened under another epoch are frozen, as after hotplug
 *              open=ERRNO    read=ERRNO    by name, or 0 */
#pragma once

#include "collectors/counters/perf_ops.h"

struct scripted_perf;

/* Aborts on a script that it does not understand. */
struct scripted_perf *scripted_perf_new(const char *script);

/* Adds rules, which also apply to the counters that are open. */
void scripted_perf_add(struct scripted_perf *perf, const char *script);

/* Two clocks that a test moves: counters run by the first, and raw events count by the second. */
struct scripted_time {
	uint64_t now_ns;
	uint64_t busy_ns;
};

/* Borrows clocks to go by, in place of real time and of any tick. */
void scripted_perf_keep_time(struct scripted_perf *perf, const struct scripted_time *time);

const struct perf_ops *scripted_perf_ops(struct scripted_perf *perf);

/* How many open counters the selectors match. */
size_t scripted_perf_count(const struct scripted_perf *perf, const char *selectors);

/* The general counters that the enabled groups on a CPU ask for. */
unsigned scripted_perf_demand(const struct scripted_perf *perf, int cpu);

void scripted_perf_free(struct scripted_perf *perf);

/* Follows the script in the file $VECMOND_TEST_PERF, also as it grows. NULL if that is unset. */
const struct perf_ops *scripted_perf_from_environment(void);
