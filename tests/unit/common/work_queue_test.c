/* Work that hangs to order: a piece with a gate does not return until the test opens it. */
#include "tests/unit/unit.h"

#include <vecmond/work_queue.h>

#include <poll.h>
#include <semaphore.h>
#include <stdatomic.h>

#define LONG_NS (60 * NS_PER_S)
#define SHORT_NS (20 * NS_PER_MS)
#define PIECES_MAX 4096

enum outcome { OUT, DONE, UNDONE };

struct piece {
	struct work work;
	unsigned number;
	sem_t *gate;
	unsigned earlier; /* How many pieces its worker had run before. */
};

static enum outcome outcomes[PIECES_MAX];
static unsigned earlier[PIECES_MAX], added;
static atomic_uint begun, released, put_away;
static sem_t gate;

static void run_piece(struct work *work, void *tools)
{
	struct piece *piece = (struct piece *)work;

	begun++;
	if (piece->gate)
		sem_wait(piece->gate);
	piece->earlier = (*(unsigned *)tools)++;
}

static void finish_piece(struct work *work, bool done)
{
	const struct piece *piece = (struct piece *)work;

	ck_assert_int_eq(outcomes[piece->number], OUT);
	outcomes[piece->number] = done ? DONE : UNDONE;
	if (done)
		earlier[piece->number] = piece->earlier;
}

static void release_piece(struct work *work)
{
	free(work);
	released++;
}

static void count_put_away(void *tools)
{
	(void)tools;
	put_away++;
}

static struct work_queue *queue_with(uint64_t patience_ns, uint64_t deadline_ns, uint64_t idle_ns)
{
	const struct work_options options = { .thread_name = "test",
					      .patience_ns = patience_ns,
					      .deadline_ns = deadline_ns,
					      .tools_size = sizeof(unsigned),
					      .put_away = count_put_away,
					      .idle_ns = idle_ns };
	struct work_queue *queue = NULL;

	sem_init(&gate, 0, 0);
	ck_assert_int_eq(work_queue_new(&options, &queue), 0);
	return queue;
}

static struct work *make(uint32_t user, uint64_t subject, sem_t *own_gate)
{
	struct piece *piece = malloc(sizeof(*piece));

	*piece = (struct piece){ .work = { run_piece, finish_piece, release_piece, subject,
					   .user = user },
				 .number = added++,
				 .gate = own_gate };
	return &piece->work;
}

static unsigned add(struct work_queue *queue, uint32_t user, uint64_t subject, sem_t *own_gate)
{
	work_queue_add(queue, make(user, subject, own_gate));
	return added - 1;
}

static enum outcome outcome_of(struct work_queue *queue, unsigned number)
{
	while (outcomes[number] == OUT)
		work_queue_wait(queue, NS_PER_MS);
	return outcomes[number];
}

static void await_count(const atomic_uint *count, unsigned wanted)
{
	while (*count < wanted)
		usleep(1000);
}

static bool is_readable(const struct work_queue *queue, int wait_ms)
{
	return poll(&(struct pollfd){ work_queue_fd(queue), POLLIN, 0 }, 1, wait_ms) == 1;
}

START_TEST(one_worker_does_all_in_order_and_ends_when_idle)
{
	CLEANUP(work_queue_freep) struct work_queue *queue = queue_with(LONG_NS, 0, 0);

	add(queue, 0, 0, &gate);
	for (unsigned i = 1; i < 100; i++)
		add(queue, i % 3, i % 7, NULL);
	sem_post(&gate);
	ck_assert(is_readable(queue, 60000));
	ck_assert(work_queue_wait(queue, LONG_NS));
	ck_assert(!is_readable(queue, 0));
	for (unsigned i = 0; i < 100; i++)
		ck_assert(outcomes[i] == DONE && earlier[i] == i);
	await_count(&put_away, 1);
	ck_assert_uint_eq(released, 100);
}
END_TEST

START_TEST(work_that_can_wait_wakes_nobody)
{
	CLEANUP(work_queue_freep) struct work_queue *queue = queue_with(LONG_NS, 0, 0);
	struct work *work = make(0, 0, NULL);

	work->can_wait = true;
	work_queue_add(queue, work);
	await_count(&put_away, 1);
	ck_assert(!is_readable(queue, 0));
	ck_assert_uint_eq(work_queue_collect(queue), 0);
	ck_assert_int_eq(outcomes[0], DONE);
}
END_TEST

START_TEST(slow_work_holds_up_only_its_own_subject_and_its_answer_still_counts)
{
	CLEANUP(work_queue_freep) struct work_queue *queue = queue_with(SHORT_NS, 0, LONG_NS);
	unsigned slow = add(queue, 1, 1, &gate), behind = add(queue, 1, 1, NULL);

	ck_assert_int_eq(outcome_of(queue, add(queue, 1, 2, NULL)), DONE);
	ck_assert(outcomes[slow] == OUT && outcomes[behind] == OUT);

	sem_post(&gate);
	ck_assert_int_eq(outcome_of(queue, slow), DONE);
	ck_assert_int_eq(outcome_of(queue, behind), DONE);
	ck_assert_uint_eq(earlier[behind], 1);
}
END_TEST

START_TEST(one_user_cannot_take_every_thread)
{
	CLEANUP(work_queue_freep) struct work_queue *queue = queue_with(0, 0, LONG_NS);

	for (unsigned i = 0; i < 40; i++)
		add(queue, 1, i, &gate);
	ck_assert_int_eq(outcome_of(queue, add(queue, 2, 100, NULL)), DONE);
	await_count(&begun, 4 + 1);
	ck_assert_uint_eq(begun, 4 + 1);
}
END_TEST

START_TEST(threads_that_hang_are_bounded_and_all_work_comes_back)
{
	CLEANUP(work_queue_freep) struct work_queue *queue = queue_with(0, SHORT_NS, LONG_NS);

	for (unsigned i = 0; i < 30; i++)
		ck_assert_int_eq(outcome_of(queue, add(queue, i, i, &gate)), UNDONE);
	ck_assert_uint_le(begun, 16);
}
END_TEST

START_TEST(subject_is_served_again_once_its_overdue_worker_is_back)
{
	CLEANUP(work_queue_freep) struct work_queue *queue = queue_with(0, NS_PER_S, LONG_NS);

	ck_assert_int_eq(outcome_of(queue, add(queue, 1, 1, &gate)), UNDONE);
	add(queue, 1, 1, NULL);
	ck_assert_uint_eq(work_queue_collect(queue), 0);
	ck_assert_int_eq(outcomes[1], UNDONE);
	ck_assert_uint_eq(released, 1); /* The first is still its worker's. */

	sem_post(&gate);
	await_count(&released, 2);
	ck_assert_int_eq(outcome_of(queue, add(queue, 1, 1, NULL)), DONE);
}
END_TEST

START_TEST(work_done_now_goes_first_and_finishes_no_other)
{
	CLEANUP(work_queue_freep) struct work_queue *queue = queue_with(LONG_NS, 0, LONG_NS);

	add(queue, 0, 0, NULL);
	ck_assert(is_readable(queue, 60000));
	work_queue_do_now(queue, make(0, 0, NULL));
	ck_assert(outcomes[0] == OUT && outcomes[1] == DONE);
	ck_assert(is_readable(queue, 0));
}
END_TEST

START_TEST(worker_that_outlives_the_queue_releases_all)
{
	struct work_queue *queue = queue_with(LONG_NS, 0, LONG_NS);

	add(queue, 0, 0, &gate);
	add(queue, 0, 0, NULL);
	await_count(&begun, 1);
	work_queue_free(queue);
	sem_post(&gate);
	await_count(&released, 2);
	ck_assert(begun == 1 && outcomes[0] == OUT && outcomes[1] == OUT);
}
END_TEST

/* Deadlines are so short that every path races with every other. For ThreadSanitizer above all. */
START_TEST(every_piece_comes_back_once_under_any_timing)
{
	struct work_queue *queue = queue_with(10 * NS_PER_US, 200 * NS_PER_US, 50 * NS_PER_US);
	uint64_t seed = 23;

	while (added < 2000) {
		uint64_t dice = unit_random(&seed);
		struct work *work = make(dice % 3, dice % 11, dice % 13 ? NULL : &gate);

		if (dice % 97 == 0)
			work_queue_do_now(queue, work);
		else
			work_queue_add(queue, work);
		if (dice % 9 == 0)
			sem_post(&gate);
		if (dice % 5 == 0)
			work_queue_wait(queue, 50 * NS_PER_US);
	}
	ck_assert(work_queue_wait(queue, LONG_NS));
	for (unsigned i = 0; i < added; i++) {
		ck_assert_int_ne(outcomes[i], OUT);
		sem_post(&gate);
	}
	work_queue_free(queue);
	await_count(&released, added);
}
END_TEST

UNIT_SUITE("work_queue", one_worker_does_all_in_order_and_ends_when_idle,
	   work_that_can_wait_wakes_nobody,
	   slow_work_holds_up_only_its_own_subject_and_its_answer_still_counts,
	   one_user_cannot_take_every_thread, threads_that_hang_are_bounded_and_all_work_comes_back,
	   subject_is_served_again_once_its_overdue_worker_is_back,
	   work_done_now_goes_first_and_finishes_no_other,
	   worker_that_outlives_the_queue_releases_all,
	   every_piece_comes_back_once_under_any_timing)
