/* The queue and its deadlines, with work that hangs to order. */
#include "daemon/resolver/lookup_worker.h"
#include "tests/unit/unit.h"

#include <vecmond/text.h>

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>

#define HANGS 1000 /* Work on this pid, or on a higher one, never ends. */

static atomic_int hung;

static void work(struct lookup_worker *worker, struct answer *answer)
{
	(void)worker;
	TEXT_COPY(answer->executable, "learnt");
	if (answer->question.task.pid < HANGS)
		return;
	hung++;
	for (;;)
		pause();
}

static struct resolver *resolver_with(uint64_t deadline_ms, uint64_t idle_ms)
{
	const struct resolver_options options = { work, deadline_ms * NS_PER_MS,
						  idle_ms * NS_PER_MS };
	struct resolver *resolver = NULL;

	ck_assert_int_eq(resolver_new_with(&options, &resolver), 0);
	return resolver;
}

static int ask(struct resolver *resolver, uint32_t pid, uint64_t ticket)
{
	const struct question question = {
		.type = QUESTION_SITES,
		.ticket = ticket,
		.task.pid = pid,
		.sites = { { .mapping = MAPPING_FILE, .offset = 0x40, .name = "libm.so" } },
		.site_count = 1,
	};

	return resolver_ask(resolver, &question);
}

static bool is_readable(const struct resolver *resolver, int wait_ms)
{
	return poll(&(struct pollfd){ resolver_fd(resolver), POLLIN, 0 }, 1, wait_ms) == 1;
}

static const struct answer *next_answer(struct resolver *resolver)
{
	static struct answer answer;

	while (!resolver_take(resolver, &answer))
		is_readable(resolver, 5);
	return &answer;
}

START_TEST(each_question_gets_one_answer_and_too_many_are_refused)
{
	CLEANUP(resolver_freep) struct resolver *resolver = resolver_with(60000, 0);
	uint64_t asked = 0;
	int r;

	while ((r = ask(resolver, 1, asked)) == 0)
		asked++;
	ck_assert_int_eq(r, -EBUSY);
	for (uint64_t ticket = 0; ticket < asked; ticket++) {
		ck_assert(is_readable(resolver, 60000));
		ck_assert_uint_eq(next_answer(resolver)->question.ticket, ticket);
	}
	ck_assert(!is_readable(resolver, 0));
	ck_assert_int_eq(ask(resolver, 1, 0), 0);
}
END_TEST

START_TEST(process_that_hangs_costs_one_worker_and_no_answer)
{
	CLEANUP(resolver_freep) struct resolver *resolver = resolver_with(1000, 60000);

	ask(resolver, HANGS, 1);
	const struct answer *answer = next_answer(resolver);
	ck_assert_str_eq(answer->executable, "");
	ck_assert_str_eq(answer->sites[0].object, "libm.so");
	ck_assert_uint_eq(answer->sites[0].offset, 0x40);

	ask(resolver, HANGS, 2);
	ask(resolver, 1, 3);
	ck_assert_uint_eq(next_answer(resolver)->question.ticket, 2);
	ck_assert_str_eq(next_answer(resolver)->executable, "learnt");
	ck_assert_int_eq(hung, 1);
}
END_TEST

START_TEST(stuck_workers_are_bounded)
{
	CLEANUP(resolver_freep) struct resolver *resolver = resolver_with(10, 60000);

	for (uint32_t i = 0; i < 30; i++) {
		ask(resolver, HANGS + i, i);
		ck_assert_uint_eq(next_answer(resolver)->question.ticket, i);
	}
	ck_assert_int_le(hung, 8);
}
END_TEST

UNIT_SUITE("resolver", each_question_gets_one_answer_and_too_many_are_refused,
	   process_that_hangs_costs_one_worker_and_no_answer, stuck_workers_are_bounded)
