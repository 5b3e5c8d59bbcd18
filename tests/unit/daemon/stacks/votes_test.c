/* Which of its hits' stacks a finding shows. */
#include "daemon/stacks/votes.h"
#include "tests/unit/unit.h"

/* A library's kernel, called from a line of the user's unless that is 0. */
static struct named_stack stack_of(const char *kernel, uint32_t line)
{
	struct named_stack stack = { .count = line ? 2 : 1, .caller = line ? 1 : NO_CALLER };

	stack.frames[0] = stack.frames[1] = BLANK_FRAME;
	stack.frames[0].function = kernel;
	stack.frames[1].file = "train.py";
	stack.frames[1].line = line;
	return stack;
}

static void vote(struct votes *votes, struct named_stack stack, int times)
{
	while (times-- > 0)
		votes_add(votes, &stack);
}

static const struct named_frame *leading_frame(const struct votes *votes, unsigned index)
{
	return &votes_leader(votes)->stack->frames[index];
}

START_TEST(commonest_stack_of_the_commonest_caller_leads)
{
	CLEANUP(votes_clear) struct votes votes = { 0 };

	ck_assert_ptr_null(votes_leader(&votes));
	vote(&votes, stack_of("worker", 0), 20);
	vote(&votes, stack_of("sum", 7), 4);
	vote(&votes, stack_of("copy", 41), 2);
	vote(&votes, stack_of("kernel", 41), 3);
	ck_assert(!votes_suffice(&votes));
	for (uint32_t line = 100; line < 200; line++)
		vote(&votes, stack_of("sum", line), 1);

	ck_assert(votes_suffice(&votes));
	ck_assert_uint_eq(leading_frame(&votes, 1)->line, 41);
	ck_assert_str_eq(leading_frame(&votes, 0)->function, "kernel");
}
END_TEST

START_TEST(hits_all_over_one_function_count_together)
{
	CLEANUP(votes_clear) struct votes votes = { 0 };
	struct named_stack spread = stack_of("kernel", 41);

	vote(&votes, stack_of("copy", 41), 3);
	for (int i = 0; i < 4; i++, spread.frames[0].offset++)
		vote(&votes, spread, 1);
	ck_assert_str_eq(leading_frame(&votes, 0)->function, "kernel");
	ck_assert_uint_eq(votes_leader(&votes)->hits, 4);
}
END_TEST

START_TEST(threads_own_caller_goes_before_the_same_one_guessed)
{
	CLEANUP(votes_clear) struct votes votes = { 0 };
	struct named_stack borrowed = stack_of("kernel", 41);

	borrowed.frames[1].guessed = true;
	vote(&votes, borrowed, 9);
	vote(&votes, stack_of("kernel", 41), 1);
	ck_assert(!leading_frame(&votes, 1)->guessed);
}
END_TEST

START_TEST(stacks_without_a_caller_take_more_hits_and_push_out_none_that_has_one)
{
	CLEANUP(votes_clear) struct votes votes = { 0 };
	char name[16];

	vote(&votes, stack_of("kernel", 41), 1);
	for (int i = 0; !votes_suffice(&votes); i++) {
		snprintf(name, sizeof(name), "f%d", i);
		vote(&votes, stack_of(name, 0), 1);
	}
	ck_assert_uint_eq(votes.hits, 128);
	ck_assert_uint_eq(leading_frame(&votes, 1)->line, 41);
}
END_TEST

UNIT_SUITE("votes", commonest_stack_of_the_commonest_caller_leads,
	   hits_all_over_one_function_count_together,
	   threads_own_caller_goes_before_the_same_one_guessed,
	   stacks_without_a_caller_take_more_hits_and_push_out_none_that_has_one)
