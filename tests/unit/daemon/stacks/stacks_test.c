/* Whose stacks are copied. The processes do not exist, so no symbolizer is started. */
#include "daemon/stacks/stacks.h"
#include "tests/unit/unit.h"

#define NO_SUCH_PID 0x7fff0000

static uint32_t watched; /* A bit for each process. */

static void watch(void *context, const struct stack_watch watches[], size_t count)
{
	(void)context;
	ck_assert_uint_le(count, STACK_WATCHES_MAX);
	for (watched = 0; count-- > 0;)
		watched |= 1U << (watches[count].pid - NO_SUCH_PID);
}

static struct stacks *make_stacks(void)
{
	struct stacks *stacks = NULL;

	ck_assert_int_eq(stacks_new(&(struct stacks_options){ .watch = watch }, &stacks), 0);
	return stacks;
}

static void suspect(struct stacks *stacks, uint32_t number, uint32_t uid)
{
	stacks_suspect(stacks, &(struct task_identity){ .pid = NO_SUCH_PID + number, .uid = uid },
		       1U << KIND_NAN);
	stacks_finish(stacks);
}

START_TEST(one_user_cannot_take_every_watch_and_watches_end)
{
	CLEANUP(stacks_freep) struct stacks *stacks = make_stacks();

	for (uint32_t i = 0; i < 20; i++)
		suspect(stacks, i, 1000);
	suspect(stacks, 20, 1001);
	stacks_advance(stacks, clock_ns(CLOCK_MONOTONIC));
	ck_assert_int_eq(__builtin_popcount(watched), STACK_WATCHES_MAX);
	ck_assert(watched >> 20 & 1);

	stacks_advance(stacks, clock_ns(CLOCK_MONOTONIC) + 5 * NS_PER_S);
	ck_assert_uint_eq(watched, 0);
}
END_TEST

START_TEST(nothing_is_watched_when_symbols_are_off)
{
	CLEANUP(stacks_freep) struct stacks *stacks = make_stacks();

	stacks_enable(stacks, false);
	suspect(stacks, 1, 1000);
	stacks_advance(stacks, clock_ns(CLOCK_MONOTONIC));
	ck_assert_uint_eq(watched, 0);
}
END_TEST

UNIT_SUITE("stacks", one_user_cannot_take_every_watch_and_watches_end,
	   nothing_is_watched_when_symbols_are_off)
