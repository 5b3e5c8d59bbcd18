/* One worker at a time takes the work in order. A worker that misses its deadline cannot be
 * cancelled, so it is left behind and another is started. Workers can outlive lookup_queue_free(),
 * and the last one to leave frees the queue. */
#include "daemon/resolver/work_queue.h"

#include <vecmond/deadline.h>
#include <vecmond/thread.h>

#include <errno.h>
#include <string.h>
#include <sys/eventfd.h>

#define WORKERS_MAX 8
#define ATTEMPTS_MAX 3

STAILQ_HEAD(work_list, work);

struct worker {
	struct work_queue *queue; /* NULL while no thread has this place. */
	struct work *work;
	uint32_t pid; /* The process that it works on, or is stuck on. */
};

struct work_queue {
	struct work_options options;
	void *shared;
	int event;

	pthread_mutex_t lock; /* For all that follows. */
	pthread_cond_t wake;
	unsigned references;
	struct work_list waiting;
	struct work_list returned;
	struct worker *active;
	struct worker workers[WORKERS_MAX];
};

int lookup_queue_new(const struct work_options *options, void *shared, struct work_queue **ret)
{
	CLEANUP(freep) void *owned = shared;
	CLEANUP(closep) int event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (event < 0)
		return -errno;

	struct work_queue *queue = calloc(1, sizeof(*queue));
	if (!queue)
		return -ENOMEM;

	queue->options = *options;
	queue->shared = MOVE(owned);
	queue->event = MOVE_FD(event);
	queue->references = 1;
	pthread_mutex_init(&queue->lock, NULL);
	pthread_cond_init(&queue->wake, NULL);
	STAILQ_INIT(&queue->waiting);
	STAILQ_INIT(&queue->returned);
	*ret = queue;
	return 0;
}

/* From here to lookup_queue_add(), a function that takes the queue expects its lock to be held. */

static struct work *pop(struct work_list *list)
{
	struct work *work = STAILQ_FIRST(list);

	if (work)
		STAILQ_REMOVE_HEAD(list, link);
	return work;
}

static void unlock_and_release(struct work_queue *queue)
{
	bool last = --queue->references == 0;

	pthread_mutex_unlock(&queue->lock);
	if (!last)
		return;
	STAILQ_CONCAT(&queue->waiting, &queue->returned);
	for (struct work *work; (work = pop(&queue->waiting));)
		queue->options.release(work);
	pthread_cond_destroy(&queue->wake);
	close(queue->event);
	free(queue->shared);
	free(queue);
}

static void deliver(struct work_queue *queue, struct work *work)
{
	STAILQ_INSERT_TAIL(&queue->returned, work, link);
	eventfd_write(queue->event, 1);
}

/* Lets one process that hangs take one worker, not all of them. */
static bool has_stuck_worker(const struct work_queue *queue, uint32_t pid)
{
	for (size_t i = 0; i < WORKERS_MAX; i++)
		if (queue->workers[i].queue && queue->workers[i].pid == pid &&
		    &queue->workers[i] != queue->active)
			return true;
	return false;
}

/* Returns NULL if none comes in time, or the worker should end. */
static struct work *wait_for_work(struct work_queue *queue, const struct worker *worker,
				  uint64_t patience_ns)
{
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + patience_ns;
	const struct timespec end = timespec_of(end_ns);

	for (int r = 0; queue->active == worker;) {
		struct work *work = pop(&queue->waiting);

		if (work && has_stuck_worker(queue, work->pid))
			deliver(queue, work);
		else if (work)
			return work;
		else if (r == ETIMEDOUT)
			break;
		else
			r = pthread_cond_clockwait(&queue->wake, &queue->lock, CLOCK_MONOTONIC,
						   &end);
	}
	return NULL;
}

/* Returns NULL when the worker should end. */
static struct work *next_work(struct work_queue *queue, const struct worker *worker, void *tools)
{
	const struct work_options *options = &queue->options;
	struct work *work = wait_for_work(queue, worker, options->pause_ns);

	if (!work && options->pause && tools) {
		pthread_mutex_unlock(&queue->lock);
		options->pause(tools);
		pthread_mutex_lock(&queue->lock);
	}
	work = work ?: wait_for_work(queue, worker, options->idle_ns);
	if (!work && queue->active == worker)
		queue->active = NULL;
	return work;
}

/* Works on a copy, since the work goes back as it was if this takes too long. */
static void carry_out(struct work_queue *queue, struct worker *worker, void *tools)
{
	struct work *copy = tools ? malloc(worker->work->size) : NULL;

	if (!copy) {
		deliver(queue, MOVE(worker->work));
		return;
	}
	worker->work->since_ns = clock_ns(CLOCK_MONOTONIC);
	worker->pid = worker->work->pid;
	memcpy(copy, worker->work, worker->work->size);
	pthread_mutex_unlock(&queue->lock);
	bool done = queue->options.run(queue->shared, tools, copy);
	pthread_mutex_lock(&queue->lock);
	worker->pid = 0;

	struct work *work = MOVE(worker->work);
	if (work && !done && ++work->attempts < ATTEMPTS_MAX)
		STAILQ_INSERT_TAIL(&queue->waiting, work, link);
	else if (work)
		deliver(queue, TAKE(copy, work));
	queue->options.release(copy);
}

static void *run_worker(void *argument)
{
	struct worker *worker = argument;
	struct work_queue *queue = worker->queue;
	void *tools = calloc(1, queue->options.tools_size);

	pthread_mutex_lock(&queue->lock);
	while ((worker->work = next_work(queue, worker, tools)))
		carry_out(queue, worker, tools);
	pthread_mutex_unlock(&queue->lock);

	if (tools)
		queue->options.put_away(tools);
	free(tools);

	pthread_mutex_lock(&queue->lock);
	worker->queue = NULL;
	unlock_and_release(queue);
	return NULL;
}

static bool start_thread(struct worker *worker)
{
	const struct thread_options options = { .name = worker->queue->options.thread_name,
						.cpu = ANY_CPU };
	pthread_t thread;

	return thread_start(&options, run_worker, worker, &thread) == 0 &&
	       pthread_detach(thread) == 0;
}

static void start_worker(struct work_queue *queue)
{
	for (struct worker *w = queue->workers; w < queue->workers + WORKERS_MAX; w++) {
		if (w->queue)
			continue;
		w->queue = queue;
		if (start_thread(w)) {
			queue->active = w;
			queue->references++;
		} else {
			w->queue = NULL;
		}
		return;
	}
}

static void abandon_worker(struct work_queue *queue)
{
	struct worker *worker = MOVE(queue->active);

	if (worker && worker->work)
		deliver(queue, MOVE(worker->work));
}

/* Sees to it that all work is being done, or comes back as it stands. */
static void keep_going(struct work_queue *queue)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), deadline_ns = queue->options.deadline_ns;
	const struct work *work = queue->active ? queue->active->work : NULL;

	if (work && now_ns - work->since_ns > deadline_ns)
		abandon_worker(queue);
	if (!queue->active && !STAILQ_EMPTY(&queue->waiting))
		start_worker(queue);
	while ((work = STAILQ_FIRST(&queue->waiting)) &&
	       (!queue->active || now_ns - work->since_ns > 2 * deadline_ns))
		deliver(queue, pop(&queue->waiting));
}

void lookup_queue_add(struct work_queue *queue, struct work *work)
{
	work->since_ns = clock_ns(CLOCK_MONOTONIC);
	work->attempts = 0;

	pthread_mutex_lock(&queue->lock);
	STAILQ_INSERT_TAIL(&queue->waiting, work, link);
	keep_going(queue);
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->wake);
}

int lookup_queue_fd(const struct work_queue *queue)
{
	return queue->event;
}

struct work *lookup_queue_take(struct work_queue *queue)
{
	eventfd_t count;

	pthread_mutex_lock(&queue->lock);
	keep_going(queue);
	struct work *work = pop(&queue->returned);
	if (work && STAILQ_EMPTY(&queue->returned))
		eventfd_read(queue->event, &count);
	pthread_mutex_unlock(&queue->lock);
	return work;
}

void lookup_queue_free(struct work_queue *queue)
{
	if (!queue)
		return;
	pthread_mutex_lock(&queue->lock);
	abandon_worker(queue);
	pthread_cond_signal(&queue->wake);
	unlock_and_release(queue);
}
