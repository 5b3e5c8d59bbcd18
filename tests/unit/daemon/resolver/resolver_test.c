/* The queue of questions, with work that hangs to order. */
#include "daemon/resolver/worker.h"
#include "tests/unit/unit.h"

#include <vecmond/file.h>
#include <vecmond/text.h>

#include <errno.h>
#include <poll.h>
#include <stdatomic.h>

#define HANGS 1000 /* Work on this pid, or on a higher one, does not end while it is stalled. */
#define LONG_NS (60 * NS_PER_S)
#define ANSWERS_MAX 1024

static atomic_int hung;
static atomic_bool stalled = true;

static struct heard {
	uint64_t ticket;
	bool incomplete;
	char executable[16];
	char object[16];
	uint64_t offset;
} heard[ANSWERS_MAX];
static size_t heard_count;

static struct named_stack *work(struct worker *worker, struct answer *answer)
{
	const struct capture *capture = answer->question.capture;

	(void)worker;
	TEXT_COPY(answer->executable, capture ? (const char *)capture->stack->bytes : "learnt");
	hung += answer->question.task.pid >= HANGS;
	while (answer->question.task.pid >= HANGS && stalled)
		usleep(10000);
	return answer_without_worker(answer);
}

static void hear(void *context, const struct answer *answer)
{
	struct heard *each = &heard[heard_count++];

	(void)context;
	*each = (struct heard){ answer->question.ticket, .incomplete = answer->incomplete };
	TEXT_COPY(each->executable, answer->executable);
	if (answer->question.type == QUESTION_SITES) {
		TEXT_COPY(each->object, answer->sites[0].object);
		each->offset = answer->sites[0].offset;
	}
}

static struct resolver *resolver_with(uint64_t patience_ms, uint64_t deadline_ms)
{
	const struct resolver_options options = { work, patience_ms * NS_PER_MS,
						  deadline_ms * NS_PER_MS, 0 };
	struct resolver *resolver = NULL;

	ck_assert_ptr_nonnull(freopen(unit_write("log", ""), "w", stderr));
	ck_assert_int_eq(resolver_new_with(&options, &resolver), 0);
	return resolver;
}

static int ask(struct resolver *resolver, uint32_t uid, uint32_t pid, uint64_t ticket)
{
	const struct question question = {
		.type = QUESTION_SITES,
		.ticket = ticket,
		.task = { .pid = pid, .uid = uid },
		.sites = { { .mapping = MAPPING_FILE, .offset = 0x40, .name = "libm.so" } },
		.site_count = 1,
	};

	return resolver_ask(resolver, &question, hear, NULL);
}

static bool is_readable(const struct resolver *resolver, int wait_ms)
{
	return poll(&(struct pollfd){ resolver_fd(resolver), POLLIN, 0 }, 1, wait_ms) == 1;
}

static const struct heard *answer_number(struct resolver *resolver, size_t index)
{
	while (heard_count <= index)
		resolver_wait(resolver, 5 * NS_PER_MS);
	return &heard[index];
}

START_TEST(each_question_gets_one_answer_and_only_the_user_with_too_many_is_refused)
{
	CLEANUP(resolver_freep) struct resolver *resolver = resolver_with(60000, 60000);
	uint64_t asked = 0;
	int r;

	while ((r = ask(resolver, 1, 1, asked)) == 0)
		asked++;
	ck_assert_int_eq(r, -EBUSY);
	ck_assert_int_eq(ask(resolver, 2, 2, asked++), 0);
	ck_assert(is_readable(resolver, 60000));
	resolver_wait(resolver, LONG_NS);
	ck_assert_uint_eq(heard_count, asked);
	for (uint64_t ticket = 0; ticket < asked; ticket++)
		ck_assert_uint_eq(heard[ticket].ticket, ticket);
	ck_assert(!is_readable(resolver, 0));
	ck_assert_int_eq(ask(resolver, 1, 1, 0), 0);
}
END_TEST

START_TEST(another_user_does_not_wait_for_a_process_that_hangs)
{
	CLEANUP(resolver_freep) struct resolver *resolver = resolver_with(10, 600000);

	for (uint32_t i = 0; i < 20; i++)
		ask(resolver, 1, HANGS + i, 1);
	ask(resolver, 2, 1, 2);
	ck_assert_uint_eq(answer_number(resolver, 0)->ticket, 2);
	ck_assert_str_eq(heard[0].executable, "learnt");
}
END_TEST

START_TEST(process_that_hangs_costs_one_worker_is_logged_and_is_answered_afterwards)
{
	CLEANUP(resolver_freep) struct resolver *resolver = resolver_with(10, 1000);
	CLEANUP(freep) char *log = NULL;

	ask(resolver, 1, HANGS, 1);
	ck_assert(answer_number(resolver, 0)->incomplete);
	ck_assert_str_eq(heard[0].executable, "");
	ck_assert_str_eq(heard[0].object, "libm.so");
	ck_assert_uint_eq(heard[0].offset, 0x40);
	ask(resolver, 1, HANGS, 2);
	ck_assert(answer_number(resolver, 1)->incomplete);
	ck_assert_int_eq(hung, 1);

	fflush(stderr);
	ck_assert_int_eq(chdir(unit_folder()), 0);
	ck_assert_int_eq(file_read("log", 4096, &log, NULL), 0);
	ck_assert_str_has(log, "process 1000 did not answer");

	stalled = false;
	do {
		usleep(20000);
		ask(resolver, 1, HANGS, 3);
	} while (answer_number(resolver, heard_count)->incomplete);
	ck_assert_str_eq(heard[heard_count - 1].executable, "learnt");
}
END_TEST

static void ask_for_stack(struct resolver *resolver, uint32_t tid, uint64_t time_us, char *bytes)
{
	const struct captured_stack stack = { .size = 4, .bytes = (uint8_t *)bytes };
	const struct capture capture = { .task = { .pid = 1, .tid = tid },
					 .time_ns = time_us * NS_PER_US,
					 .stack = &stack };
	const struct question question = { QUESTION_STACK, .task = capture.task,
					   .capture = &capture };

	ck_assert_int_eq(resolver_ask(resolver, &question, hear, NULL), 0);
	bytes[0] = '-';
}

START_TEST(stacks_are_copied_and_the_first_threads_goes_first_in_its_tick)
{
	CLEANUP(resolver_freep) struct resolver *resolver = resolver_with(60000, 60000);

	ask_for_stack(resolver, 1, 9000, (char[]){ "3rd" });
	ask_for_stack(resolver, 2, 1000, (char[]){ "2nd" });
	ask_for_stack(resolver, 1, 1100, (char[]){ "1st" });
	resolver_wait(resolver, LONG_NS);
	ck_assert_str_eq(heard[0].executable, "1st");
	ck_assert_str_eq(heard[1].executable, "2nd");
	ck_assert_str_eq(heard[2].executable, "3rd");
}
END_TEST

UNIT_SUITE("resolver", each_question_gets_one_answer_and_only_the_user_with_too_many_is_refused,
	   another_user_does_not_wait_for_a_process_that_hangs,
	   process_that_hangs_costs_one_worker_is_logged_and_is_answered_afterwards,
	   stacks_are_copied_and_the_first_threads_goes_first_in_its_tick)
