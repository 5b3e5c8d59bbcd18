#include "daemon/profiles/profiler.h"
#include "daemon/stacks/stacks.h"
#include "tests/unit/unit.h"

#include <vecmond/snapshot.h>

#define NO_SUCH_PID 0x7fff0000
#define SAMPLES 5000 /* More than may wait for their names. */

static struct profiler *profiler;

static uint64_t samples_lent(void)
{
	struct profile profile;
	uint64_t samples = 0;

	profiler_lend(profiler, &profile);
	for (size_t i = 0; i < profile.row_count; i++)
		samples += profile.rows[i].samples;
	return samples;
}

START_TEST(sample_whose_name_is_late_counts_once)
{
	CLEANUP(stacks_freep) struct stacks *stacks = NULL;
	CLEANUP(resolver_freep) struct resolver *resolver = NULL;
	CLEANUP(process_profile_done) struct process_profile process = { 0 };
	const struct capture capture = { .task.pid = NO_SUCH_PID,
					 .time_ns = clock_ns(CLOCK_MONOTONIC) - 3 * NS_PER_S,
					 .weight_ns = NS_PER_MS };

	ck_assert_int_eq(stacks_new(&(struct stacks_options){ 0 }, &stacks), 0);
	ck_assert_int_eq(resolver_new(&resolver), 0);
	profiler = profiler_new(stacks, resolver, NULL, NULL);
	profiler_ask(profiler, 10, capture.time_ns - NS_PER_S);
	for (int i = 0; i < SAMPLES; i++)
		profiler_take(profiler, &process, &(struct owner){ 0 }, &capture,
			      &(struct observation){ 0 });

	ck_assert_uint_eq(samples_lent(), SAMPLES);
	resolver_wait(resolver, 60 * NS_PER_S);
	ck_assert_uint_eq(samples_lent(), SAMPLES);
	profiler_free(profiler);
}
END_TEST

UNIT_SUITE("profiler", sample_whose_name_is_late_counts_once)
