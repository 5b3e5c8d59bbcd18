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

static void take_one_at(uint64_t time_ns)
{
	profiler_take(profiler, &(struct process_profile){ 0 }, &(struct owner){ 0 },
		      &(struct capture){ .time_ns = time_ns, .weight_ns = NS_PER_MS },
		      &(struct observation){ 0 });
}

START_TEST(nothing_is_kept_before_a_request_or_long_after_the_last)
{
	profiler = profiler_new(NULL, NULL, NULL, NULL);
	take_one_at(99 * NS_PER_S);
	ck_assert_uint_eq(samples_lent(), 0);

	profiler_ask(profiler, 10, 100 * NS_PER_S);
	take_one_at(139 * NS_PER_S);
	profiler_tidy(profiler, 139 * NS_PER_S);
	ck_assert_uint_eq(samples_lent(), 1);

	profiler_tidy(profiler, 141 * NS_PER_S);
	take_one_at(141 * NS_PER_S);
	ck_assert_uint_eq(samples_lent(), 0);
	profiler_free(profiler);
}
END_TEST

START_TEST(steady_scraper_has_its_whole_window_and_little_more)
{
	profiler = profiler_new(NULL, NULL, NULL, NULL);
	for (uint64_t second = 100; second < 400; second++) {
		if (second % 15 == 10)
			profiler_ask(profiler, 15, second * NS_PER_S);
		take_one_at(second * NS_PER_S);
		profiler_tidy(profiler, second * NS_PER_S);
		ck_assert_uint_ge(samples_lent(), MIN(second - 99, 16));
		ck_assert_uint_le(samples_lent(), 30);
	}
	profiler_free(profiler);
}
END_TEST

UNIT_SUITE("profiler", nothing_is_kept_before_a_request_or_long_after_the_last,
	   steady_scraper_has_its_whole_window_and_little_more,
	   sample_whose_name_is_late_counts_once)
