/* Whose stacks are copied and which is shown, with a scripted resolver and clock. */
#include "daemon/stacks/stacks.h"
#include "tests/unit/unit.h"

#define NAN_BIT (1U << KIND_NAN)
#define QUESTIONS_MAX 2048

static struct stacks *stacks;
static uint64_t now_ns;

/* What the sampler has been told: a bit for each pid below 32. */
static uint32_t watched, profiled;
static uint64_t first_layout;

static struct open_question {
	struct question question;
	answer_handler *handler;
} questions[QUESTIONS_MAX];
static size_t question_count, layouts_asked;

/* What the resolver answers. */
static uint64_t interpreter;
static uint32_t caller_line;

static int ask(void *context, const struct question *question, answer_handler *handler,
	       void *handler_context)
{
	(void)context, (void)handler_context;
	ck_assert_uint_lt(question_count, QUESTIONS_MAX);
	questions[question_count++] = (struct open_question){ *question, handler };
	layouts_asked += question->type == QUESTION_LAYOUT;
	return 0;
}

static uint32_t bits_of(const struct stack_watch listed[], size_t count)
{
	uint32_t bits = 0;

	for (size_t i = 0; i < count; i++)
		bits |= listed[i].pid < 32 ? 1U << listed[i].pid : 0;
	first_layout = count ? listed[0].python.interpreter : 0;
	return bits;
}

static void watch(void *context, const struct stack_watch listed[], size_t count)
{
	(void)context;
	ck_assert_uint_le(count, STACK_WATCHES_MAX);
	watched = bits_of(listed, count);
}

static void profile(void *context, bool everyone, const struct stack_watch listed[], size_t count)
{
	(void)context, (void)everyone;
	ck_assert_uint_le(count, PROFILED_MAX);
	profiled = bits_of(listed, count);
}

static void answer_all(void)
{
	struct named_stack stack = { .count = 1, .caller = 0, .frames = { BLANK_FRAME } };

	stack.frames[0].line = caller_line;
	for (size_t i = 0; i < question_count; i++) {
		struct answer answer = { .question = questions[i].question };

		if (answer.question.type == QUESTION_LAYOUT)
			answer.layout.interpreter = interpreter;
		else
			answer.stack = &stack;
		questions[i].handler(stacks, &answer);
	}
	question_count = 0;
}

static void pass(uint64_t ms)
{
	answer_all();
	now_ns += ms * NS_PER_MS;
	stacks_advance(stacks, now_ns);
}

static struct stacks *start(void)
{
	ck_assert_int_eq(stacks_new(&(struct stacks_options){ ask, watch, profile, NULL }, &stacks),
			 0);
	pass(1000);
	return stacks;
}

static struct task_identity task(uint32_t pid)
{
	return (struct task_identity){ .pid = pid, .uid = pid == 20 ? 1001 : 1000 };
}

static void suspect(uint32_t pid)
{
	const struct task_identity identity = task(pid);

	stacks_watch_faults(stacks, &identity, NAN_BIT);
}

static void hit(uint32_t line, int times)
{
	static const struct captured_stack stack;
	const struct capture capture = { .task = task(1), .time_ns = now_ns, .stack = &stack };

	caller_line = line;
	suspect(1);
	while (times-- > 0)
		stacks_take(stacks, &capture, NAN_BIT);
}

/* 0 if there is no new stack. */
static uint32_t line_shown(uint64_t *version)
{
	const struct task_identity identity = task(1);
	const struct named_stack *stack = stacks_read(stacks, &identity, KIND_NAN, version);

	return stack ? stack->frames[0].line : 0;
}

static bool is_pending(void)
{
	const struct task_identity identity = task(1);

	return stacks_pending(stacks, &identity);
}

START_TEST(users_and_their_processes_take_turns_and_watches_end)
{
	CLEANUP(stacks_freep) struct stacks *own = start();
	uint32_t ever = 0;

	for (int round = 0; round < 80; round++) {
		for (uint32_t pid = 0; pid <= 20; pid++)
			suspect(pid);
		pass(250);
		ever |= watched;
		if (round < 30)
			ck_assert(__builtin_popcount(watched) == STACK_WATCHES_MAX &&
				  watched >> 20);
	}
	ck_assert_uint_eq(ever, (1U << 21) - 1);
	pass(5000);
	ck_assert_uint_eq(watched, 0);
}
END_TEST

START_TEST(nothing_is_watched_when_symbols_are_off)
{
	CLEANUP(stacks_freep) struct stacks *own = start();

	stacks_enable(own, false);
	hit(41, 1);
	ck_assert_uint_eq(question_count, 0);
	pass(100);
	ck_assert_uint_eq(watched, 0);
}
END_TEST

START_TEST(stack_is_shown_after_a_few_hits_and_the_watch_ends_after_enough)
{
	CLEANUP(stacks_freep) struct stacks *own = start();
	uint64_t version = 0;

	hit(7, 3);
	ck_assert(is_pending());
	pass(100);
	ck_assert_uint_eq(line_shown(&version), 0);
	hit(7, 5);
	pass(100);
	ck_assert_uint_eq(line_shown(&version), 7);
	ck_assert_uint_eq(line_shown(&version), 0);
	ck_assert(watched && !is_pending());

	hit(41, 30);
	pass(100);
	ck_assert_uint_eq(line_shown(&version), 41);
	ck_assert_uint_eq(watched, 0);
	hit(7, 50);
	ck_assert_uint_eq(question_count, 0);
}
END_TEST

START_TEST(one_hit_is_shown_after_a_second_or_at_the_end)
{
	CLEANUP(stacks_freep) struct stacks *own = start();
	uint64_t version = 0;

	hit(7, 1);
	pass(100);
	ck_assert_uint_eq(line_shown(&version), 0);
	pass(1000);
	ck_assert_uint_eq(line_shown(&version), 7);

	hit(41, 2);
	answer_all();
	stacks_finish(own);
	ck_assert_uint_eq(line_shown(&version), 41);
}
END_TEST

START_TEST(new_finding_gets_a_new_search)
{
	CLEANUP(stacks_freep) struct stacks *own = start();
	uint64_t first = 0, second = 0;

	hit(7, 40);
	pass(100);
	ck_assert_uint_eq(line_shown(&first), 7);
	pass(10000);
	line_shown(&second);
	hit(41, 40);
	pass(100);
	ck_assert_uint_eq(line_shown(&second), 41);
}
END_TEST

START_TEST(process_that_gives_no_hits_rests_ever_longer)
{
	CLEANUP(stacks_freep) struct stacks *own = start();
	unsigned early = 0, late = 0;

	for (int second = 0; second < 2400; second++) {
		suspect(1);
		pass(1000);
		*(second < 60 ? &early : &late) += watched != 0;
	}
	ck_assert_uint_ge(early, 25);
	ck_assert(late > 0 && late < 100);
}
END_TEST

START_TEST(flood_of_hits_is_not_all_queued)
{
	CLEANUP(stacks_freep) struct stacks *own = start();

	hit(7, 1000);
	ck_assert_uint_le(question_count, 1 + 64);
}
END_TEST

START_TEST(interpreter_that_is_loaded_late_is_found_and_then_not_sought_again)
{
	CLEANUP(stacks_freep) struct stacks *own = start();
	const struct task_identity identity = task(1);

	stacks_watch_process(own, &identity, UINT64_MAX);
	for (int second = 0; second < 600; second++) {
		interpreter = second < 10 ? 0 : 0x1000;
		pass(1000);
	}
	ck_assert(profiled == 1U << 1 && first_layout == 0x1000);
	ck_assert_uint_le(layouts_asked, 5);
}
END_TEST

START_TEST(one_user_cannot_push_another_out_of_the_profile)
{
	CLEANUP(stacks_freep) struct stacks *own = start();

	for (uint32_t pid = 20; pid < 20 + 3 * PROFILED_MAX; pid++) {
		const struct task_identity identity = task(pid);

		stacks_watch_process(own, &identity, UINT64_MAX);
	}
	pass(100);
	pass(100);
	ck_assert(profiled >> 20 & 1);
}
END_TEST

UNIT_SUITE("stacks", users_and_their_processes_take_turns_and_watches_end,
	   nothing_is_watched_when_symbols_are_off,
	   stack_is_shown_after_a_few_hits_and_the_watch_ends_after_enough,
	   one_hit_is_shown_after_a_second_or_at_the_end, new_finding_gets_a_new_search,
	   process_that_gives_no_hits_rests_ever_longer, flood_of_hits_is_not_all_queued,
	   interpreter_that_is_loaded_late_is_found_and_then_not_sought_again,
	   one_user_cannot_push_another_out_of_the_profile)
