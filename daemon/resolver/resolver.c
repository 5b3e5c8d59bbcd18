/* One worker at a time takes the questions in order. A worker that misses its deadline cannot be
 * cancelled, so it is left behind and another is started. Workers can outlive resolver_free(), and
 * the last one to leave frees the resolver. */
#include "daemon/resolver/lookup_worker.h"

#include <vecmond/thread.h>

#include <errno.h>
#include <sys/eventfd.h>
#include <sys/queue.h>

#define QUESTIONS_MAX 256
#define WORKERS_MAX 8
#define ATTEMPTS_MAX 3

struct lookup {
	STAILQ_ENTRY(lookup) link;
	uint64_t since_ns; /* When it was asked, and then when work on it began. */
	unsigned attempts;
	struct answer answer;
};

STAILQ_HEAD(lookup_queue, lookup);

struct worker {
	struct resolver *resolver; /* NULL while no thread has this place. */
	struct lookup *lookup;
	uint32_t pid; /* The process that it works on, or is stuck on. */
};

struct resolver {
	struct resolver_options options;
	struct known_files known;
	int event;
	unsigned open_count; /* Asked and not yet taken. Workers do not use it. */

	pthread_mutex_t lock; /* For all that follows. */
	pthread_cond_t wake;
	unsigned references;
	struct lookup_queue waiting;
	struct lookup_queue answered;
	struct worker *active;
	struct worker workers[WORKERS_MAX];
};

int resolver_new_with(const struct resolver_options *options, struct resolver **ret)
{
	CLEANUP(closep) int event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (event < 0)
		return -errno;

	struct resolver *resolver = calloc(1, sizeof(*resolver));
	if (!resolver)
		return -ENOMEM;

	resolver->options = *options;
	resolver->event = MOVE_FD(event);
	resolver->references = 1;
	pthread_mutex_init(&resolver->known.lock, NULL);
	pthread_mutex_init(&resolver->lock, NULL);
	pthread_cond_init(&resolver->wake, NULL);
	STAILQ_INIT(&resolver->waiting);
	STAILQ_INIT(&resolver->answered);
	*ret = resolver;
	return 0;
}

int resolver_new(struct resolver **ret)
{
	const struct resolver_options options = { lookup_worker_answer, 10 * NS_PER_S,
						  10 * NS_PER_S };

	return resolver_new_with(&options, ret);
}

/* From here to resolver_ask(), a function that takes the resolver expects its lock to be held. */

static struct lookup *pop(struct lookup_queue *queue)
{
	struct lookup *lookup = STAILQ_FIRST(queue);

	if (lookup)
		STAILQ_REMOVE_HEAD(queue, link);
	return lookup;
}

static void unlock_and_release(struct resolver *resolver)
{
	bool last = --resolver->references == 0;

	pthread_mutex_unlock(&resolver->lock);
	if (!last)
		return;
	STAILQ_CONCAT(&resolver->waiting, &resolver->answered);
	for (struct lookup *lookup; (lookup = pop(&resolver->waiting));)
		free(lookup);
	pthread_cond_destroy(&resolver->wake);
	close(resolver->event);
	free(resolver);
}

static void deliver(struct resolver *resolver, struct lookup *lookup)
{
	STAILQ_INSERT_TAIL(&resolver->answered, lookup, link);
	eventfd_write(resolver->event, 1);
}

/* Lets one process that hangs take one worker, not all of them. */
static bool has_stuck_worker(const struct resolver *resolver, uint32_t pid)
{
	for (size_t i = 0; i < WORKERS_MAX; i++)
		if (resolver->workers[i].resolver && resolver->workers[i].pid == pid &&
		    &resolver->workers[i] != resolver->active)
			return true;
	return false;
}

/* Returns NULL when the worker should end. */
static struct lookup *wait_for_lookup(struct resolver *resolver, const struct worker *worker)
{
	uint64_t end_ns = clock_ns(CLOCK_MONOTONIC) + resolver->options.idle_ns;
	const struct timespec end = { (time_t)(end_ns / NS_PER_S), (long)(end_ns % NS_PER_S) };

	for (int r = 0; resolver->active == worker;) {
		struct lookup *lookup = pop(&resolver->waiting);

		if (lookup && has_stuck_worker(resolver, lookup->answer.question.task.pid))
			deliver(resolver, lookup);
		else if (lookup)
			return lookup;
		else if (r == ETIMEDOUT)
			resolver->active = NULL;
		else
			r = pthread_cond_clockwait(&resolver->wake, &resolver->lock,
						   CLOCK_MONOTONIC, &end);
	}
	return NULL;
}

/* Works on a copy, since the lookup is answered without it if this takes too long. */
static void look_up(struct resolver *resolver, struct worker *worker, struct lookup_worker *tools)
{
	struct answer answer = worker->lookup->answer;

	worker->lookup->since_ns = clock_ns(CLOCK_MONOTONIC);
	worker->pid = answer.question.task.pid;
	pthread_mutex_unlock(&resolver->lock);
	resolver->options.work(tools, &answer);
	pthread_mutex_lock(&resolver->lock);
	worker->pid = 0;
	if (worker->lookup && answer.incomplete && ++worker->lookup->attempts < ATTEMPTS_MAX) {
		STAILQ_INSERT_TAIL(&resolver->waiting, worker->lookup, link);
		worker->lookup = NULL;
	} else if (worker->lookup) {
		worker->lookup->answer = answer;
		deliver(resolver, MOVE(worker->lookup));
	}
}

static void *run_worker(void *argument)
{
	struct worker *worker = argument;
	struct resolver *resolver = worker->resolver;
	struct lookup_worker tools = { .known = &resolver->known };

	pthread_mutex_lock(&resolver->lock);
	while ((worker->lookup = wait_for_lookup(resolver, worker)))
		look_up(resolver, worker, &tools);
	pthread_mutex_unlock(&resolver->lock);

	symbolizer_done(&tools.symbolizer);

	pthread_mutex_lock(&resolver->lock);
	worker->resolver = NULL;
	unlock_and_release(resolver);
	return NULL;
}

static bool start_thread(struct worker *worker)
{
	const struct thread_options options = { .name = "vecmond-resolve", .cpu = ANY_CPU };
	pthread_t thread;

	return thread_start(&options, run_worker, worker, &thread) == 0 &&
	       pthread_detach(thread) == 0;
}

static void start_worker(struct resolver *resolver)
{
	for (struct worker *w = resolver->workers; w < resolver->workers + WORKERS_MAX; w++) {
		if (w->resolver)
			continue;
		w->resolver = resolver;
		if (start_thread(w)) {
			resolver->active = w;
			resolver->references++;
		} else {
			w->resolver = NULL;
		}
		return;
	}
}

static void abandon_worker(struct resolver *resolver)
{
	struct worker *worker = MOVE(resolver->active);

	if (worker && worker->lookup)
		deliver(resolver, MOVE(worker->lookup));
}

/* Sees to it that every question is being worked towards, or is answered as it stands. */
static void keep_going(struct resolver *resolver)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), deadline_ns = resolver->options.deadline_ns;
	const struct lookup *lookup = resolver->active ? resolver->active->lookup : NULL;

	if (lookup && now_ns - lookup->since_ns > deadline_ns)
		abandon_worker(resolver);
	if (!resolver->active && !STAILQ_EMPTY(&resolver->waiting))
		start_worker(resolver);
	while ((lookup = STAILQ_FIRST(&resolver->waiting)) &&
	       (!resolver->active || now_ns - lookup->since_ns > 2 * deadline_ns))
		deliver(resolver, pop(&resolver->waiting));
}

int resolver_ask(struct resolver *resolver, const struct question *question)
{
	if (resolver->open_count == QUESTIONS_MAX)
		return -EBUSY;

	struct lookup *lookup = calloc(1, sizeof(*lookup));
	if (!lookup)
		return -ENOMEM;
	lookup->since_ns = clock_ns(CLOCK_MONOTONIC);
	answer_init(&lookup->answer, question);
	resolver->open_count++;

	pthread_mutex_lock(&resolver->lock);
	STAILQ_INSERT_TAIL(&resolver->waiting, lookup, link);
	keep_going(resolver);
	pthread_mutex_unlock(&resolver->lock);
	pthread_cond_signal(&resolver->wake);
	return 0;
}

int resolver_fd(const struct resolver *resolver)
{
	return resolver->event;
}

bool resolver_take(struct resolver *resolver, struct answer *ret)
{
	eventfd_t count;

	if (resolver->open_count == 0)
		return false;

	pthread_mutex_lock(&resolver->lock);
	keep_going(resolver);
	CLEANUP(freep) struct lookup *lookup = pop(&resolver->answered);
	if (lookup && STAILQ_EMPTY(&resolver->answered))
		eventfd_read(resolver->event, &count);
	pthread_mutex_unlock(&resolver->lock);

	if (!lookup)
		return false;
	resolver->open_count--;
	*ret = lookup->answer;
	return true;
}

void resolver_free(struct resolver *resolver)
{
	if (!resolver)
		return;
	pthread_mutex_lock(&resolver->lock);
	abandon_worker(resolver);
	pthread_cond_signal(&resolver->wake);
	unlock_and_release(resolver);
}
