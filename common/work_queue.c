/* A thread that hangs in the kernel cannot be cancelled. So workers are detached, they can outlive
 * work_queue_free(), and whoever leaves last frees the queue. */
#include <vecmond/work_queue.h>

#include <vecmond/deadline.h>
#include <vecmond/thread.h>

#include <errno.h>
#include <sys/eventfd.h>

#define WORKERS_MAX 16
#define WORKERS_PER_USER_MAX 4
#define CHECK_PAUSE_NS (100 * NS_PER_MS) /* How often a caller that waits looks at the workers. */

TAILQ_HEAD(work_list, work);

struct worker {
	struct work_queue *queue; /* NULL while no thread has this place. */
	struct work *work;	  /* What it is running, even if that has been given up on. */
	uint64_t began_ns;
};

struct work_queue {
	struct work_options options;
	int event;
	size_t out; /* Pieces that were added and are not finished. Only the caller uses it. */

	pthread_mutex_t lock; /* For all that follows, and the queue's part of each piece. */
	pthread_cond_t has_work;
	pthread_cond_t has_returned;
	unsigned references;
	bool closed;
	struct work_list waiting;
	struct work_list returned;
	struct worker workers[WORKERS_MAX];
};

int work_queue_new(const struct work_options *options, struct work_queue **ret)
{
	CLEANUP(closep) int event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (event < 0)
		return -errno;

	struct work_queue *queue = calloc(1, sizeof(*queue));
	if (!queue)
		return -ENOMEM;

	*queue = (struct work_queue){ .options = *options,
				      .event = MOVE_FD(event),
				      .lock = PTHREAD_MUTEX_INITIALIZER,
				      .has_work = PTHREAD_COND_INITIALIZER,
				      .has_returned = PTHREAD_COND_INITIALIZER,
				      .references = 1 };
	TAILQ_INIT(&queue->waiting);
	TAILQ_INIT(&queue->returned);
	*ret = queue;
	return 0;
}

/* The static functions expect the lock to be held, unless they take it themselves. */

static void drop_reference(struct work *work)
{
	if (--work->references > 0)
		return;
	if (work->release)
		work->release(work);
	else
		free(work);
}

static void unlock_and_leave(struct work_queue *queue)
{
	bool last = --queue->references == 0;

	pthread_mutex_unlock(&queue->lock);
	if (!last)
		return;
	TAILQ_CONCAT(&queue->returned, &queue->waiting, link);
	for (struct work *work = TAILQ_FIRST(&queue->returned), *next; work; work = next) {
		next = TAILQ_NEXT(work, link);
		drop_reference(work);
	}
	close(queue->event);
	free(queue);
}

/* Work that is overdue has been given back already when its worker is through with it. */
static void give_back(struct work_queue *queue, struct work *work, bool done)
{
	if (work->state == WORK_WAITING)
		TAILQ_REMOVE(&queue->waiting, work, link);
	else if (work->state != WORK_RUNNING)
		return;
	work->state = done ? WORK_DONE : WORK_UNDONE;
	TAILQ_INSERT_TAIL(&queue->returned, work, link);
	pthread_cond_signal(&queue->has_returned);
	if (!work->can_wait)
		eventfd_write(queue->event, 1);
}

/* Whether the work has to wait for one of the workers that have been busy for this long. */
static bool is_held_up(const struct work_queue *queue, const struct work *work, uint64_t busy_ns,
		       uint64_t now_ns)
{
	unsigned of_user = 0;

	for (const struct worker *w = queue->workers; w < queue->workers + WORKERS_MAX; w++) {
		if (!w->work || now_ns - w->began_ns < busy_ns)
			continue;
		if (w->work->subject == work->subject)
			return true;
		of_user += w->work->user == work->user;
	}
	return of_user >= WORKERS_PER_USER_MAX;
}

static struct work *next_in_line(const struct work_queue *queue, uint64_t now_ns)
{
	struct work *work;

	TAILQ_FOREACH(work, &queue->waiting, link)
		if (!is_held_up(queue, work, 0, now_ns))
			break;
	return work;
}

/* Work goes to the first worker that is not slow. So a worker that was slow only once takes over
 * from its stand-in again, and its tools stay in use. */
static const struct worker *worker_on_duty(const struct work_queue *queue, uint64_t now_ns)
{
	for (const struct worker *w = queue->workers; w < queue->workers + WORKERS_MAX; w++)
		if (w->queue && (!w->work || now_ns - w->began_ns < queue->options.patience_ns))
			return w;
	return NULL;
}

/* Returns NULL if none comes in time. */
static struct work *wait_for_work(struct worker *worker, uint64_t wait_ns)
{
	struct work_queue *queue = worker->queue;
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), end_ns = now_ns + wait_ns;
	const struct timespec end = timespec_of(end_ns);

	for (; !queue->closed; now_ns = clock_ns(CLOCK_MONOTONIC)) {
		struct work *work = worker_on_duty(queue, now_ns) == worker
					    ? next_in_line(queue, now_ns)
					    : NULL;
		if (work || now_ns >= end_ns)
			return work;
		pthread_cond_clockwait(&queue->has_work, &queue->lock, CLOCK_MONOTONIC, &end);
	}
	return NULL;
}

/* Returns NULL when the worker should end. */
static struct work *next_work(struct worker *worker, void *tools)
{
	struct work_queue *queue = worker->queue;
	struct work *work = wait_for_work(worker, queue->options.pause_ns);

	if (!work && queue->options.pause) {
		pthread_mutex_unlock(&queue->lock);
		queue->options.pause(tools);
		pthread_mutex_lock(&queue->lock);
	}
	return work ?: wait_for_work(worker, queue->options.idle_ns);
}

static void carry_out(struct worker *worker, struct work *work, void *tools)
{
	struct work_queue *queue = worker->queue;

	TAILQ_REMOVE(&queue->waiting, work, link);
	work->state = WORK_RUNNING;
	work->references++;
	worker->work = work;
	worker->began_ns = clock_ns(CLOCK_MONOTONIC);
	pthread_mutex_unlock(&queue->lock);
	work->run(work, tools);
	pthread_mutex_lock(&queue->lock);
	worker->work = NULL;
	give_back(queue, work, true);
	drop_reference(work);
}

static void *run_worker(void *argument)
{
	struct worker *worker = argument;
	struct work_queue *queue = worker->queue;
	CLEANUP(freep) void *tools = calloc(1, MAX(queue->options.tools_size, 1));

	pthread_mutex_lock(&queue->lock);
	for (struct work *work; tools && (work = next_work(worker, tools));)
		carry_out(worker, work, tools);
	worker->queue = NULL;
	pthread_cond_broadcast(&queue->has_work); /* A stand-in may be on duty now. */
	pthread_mutex_unlock(&queue->lock);

	if (tools && queue->options.put_away)
		queue->options.put_away(tools);
	pthread_mutex_lock(&queue->lock);
	unlock_and_leave(queue);
	return NULL;
}

static bool start_worker(struct work_queue *queue)
{
	const struct thread_options options = { .name = queue->options.thread_name,
						.cpu = ANY_CPU };
	struct worker *worker = queue->workers;
	pthread_t thread;

	while (worker->queue)
		if (++worker == queue->workers + WORKERS_MAX)
			return false;
	worker->queue = queue;
	if (thread_start(&options, run_worker, worker, &thread) < 0) {
		worker->queue = NULL;
		return false;
	}
	pthread_detach(thread);
	queue->references++;
	return true;
}

/* What waits behind a worker that is past its deadline has no better chance. */
static void give_up_overdue(struct work_queue *queue, uint64_t now_ns)
{
	uint64_t deadline_ns = queue->options.deadline_ns;

	for (struct worker *w = queue->workers; w < queue->workers + WORKERS_MAX; w++)
		if (w->work && now_ns - w->began_ns >= deadline_ns)
			give_back(queue, w->work, false);
	for (struct work *work = TAILQ_FIRST(&queue->waiting), *next; work; work = next) {
		next = TAILQ_NEXT(work, link);
		if (now_ns - work->added_ns >= 2 * deadline_ns ||
		    is_held_up(queue, work, deadline_ns, now_ns))
			give_back(queue, work, false);
	}
}

/* Starts a worker for the next piece if need be, or failing that gives the piece back. Returns
 * whether there is a piece to wake the workers for. */
static bool find_worker(struct work_queue *queue)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	struct work *work = next_in_line(queue, now_ns);

	if (work && !worker_on_duty(queue, now_ns) && !start_worker(queue))
		give_back(queue, work, false);
	return work;
}

void work_queue_add(struct work_queue *queue, struct work *work)
{
	work->added_ns = clock_ns(CLOCK_MONOTONIC);
	work->references = 1;
	work->state = WORK_WAITING;
	queue->out++;

	pthread_mutex_lock(&queue->lock);
	if (work->goes_first)
		TAILQ_INSERT_HEAD(&queue->waiting, work, link);
	else
		TAILQ_INSERT_TAIL(&queue->waiting, work, link);
	find_worker(queue);
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_broadcast(&queue->has_work);
}

int work_queue_fd(const struct work_queue *queue)
{
	return queue->event;
}

/* Sees to it that all work is being done or comes back, for a caller that is about to look. */
static void supervise(struct work_queue *queue)
{
	if (queue->options.deadline_ns)
		give_up_overdue(queue, clock_ns(CLOCK_MONOTONIC));
	if (find_worker(queue))
		pthread_cond_broadcast(&queue->has_work);
}

/* The descriptor is readable until the last piece that has come back is finished. */
static void finish(struct work_queue *queue, struct work *work)
{
	eventfd_t count;

	TAILQ_REMOVE(&queue->returned, work, link);
	if (TAILQ_EMPTY(&queue->returned))
		eventfd_read(queue->event, &count);
	queue->out--;
	pthread_mutex_unlock(&queue->lock);
	work->finish(work, work->state == WORK_DONE);
	pthread_mutex_lock(&queue->lock);
	drop_reference(work);
}

size_t work_queue_collect(struct work_queue *queue)
{
	struct work *work;

	if (queue->out == 0)
		return 0;
	pthread_mutex_lock(&queue->lock);
	supervise(queue);
	/* Bounded, since finish() may add work that comes back at once. */
	for (size_t left = queue->out; left > 0 && (work = TAILQ_FIRST(&queue->returned)); left--)
		finish(queue, work);
	pthread_mutex_unlock(&queue->lock);
	return queue->out;
}

/* Waits until some piece comes back, or until it is time to look at the workers again. */
static void await_return(struct work_queue *queue, uint64_t end_ns)
{
	const struct timespec end =
		timespec_of(MIN(end_ns, clock_ns(CLOCK_MONOTONIC) + CHECK_PAUSE_NS));

	pthread_cond_clockwait(&queue->has_returned, &queue->lock, CLOCK_MONOTONIC, &end);
}

bool work_queue_wait(struct work_queue *queue, uint64_t wait_ns)
{
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + wait_ns;

	while (work_queue_collect(queue) > 0 && time_until(end_ns) > 0) {
		pthread_mutex_lock(&queue->lock);
		if (TAILQ_EMPTY(&queue->returned))
			await_return(queue, end_ns);
		pthread_mutex_unlock(&queue->lock);
	}
	return queue->out == 0;
}

void work_queue_do_now(struct work_queue *queue, struct work *work)
{
	work->goes_first = true;
	work_queue_add(queue, work);
	pthread_mutex_lock(&queue->lock);
	while (work->state < WORK_DONE) {
		await_return(queue, UINT64_MAX);
		supervise(queue);
	}
	finish(queue, work);
	pthread_mutex_unlock(&queue->lock);
}

void work_queue_free(struct work_queue *queue)
{
	if (!queue)
		return;
	pthread_mutex_lock(&queue->lock);
	queue->closed = true;
	pthread_cond_broadcast(&queue->has_work);
	unlock_and_leave(queue);
}
