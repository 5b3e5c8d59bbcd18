#include "daemon/resolver/lookup_worker.h"
#include "daemon/resolver/work_queue.h"

#include <errno.h>

#define QUESTIONS_MAX 256

struct lookup {
	struct work work;
	struct answer answer;
};

/* What the workers share. */
struct commons {
	void (*work)(struct lookup_worker *worker, struct answer *answer);
	struct known_files known;
};

struct resolver {
	struct work_queue *queue;
	unsigned open_count; /* Asked and not yet taken. */
};

static bool look_up(void *shared, void *tools, struct work *work)
{
	struct answer *answer = &((struct lookup *)work)->answer;
	struct lookup_worker *worker = tools;
	struct commons *commons = shared;

	worker->known = &commons->known;
	commons->work(worker, answer);
	return !answer->incomplete;
}

static void put_away(void *tools)
{
	symbolizer_done(&((struct lookup_worker *)tools)->symbolizer);
}

static void release(struct work *work)
{
	free(work);
}

int resolver_new_with(const struct resolver_options *options, struct resolver **ret)
{
	const struct work_options work = { .thread_name = "vecmond-resolve",
					   .run = look_up,
					   .tools_size = sizeof(struct lookup_worker),
					   .put_away = put_away,
					   .release = release,
					   .deadline_ns = options->deadline_ns,
					   .idle_ns = options->idle_ns };
	CLEANUP(freep) struct resolver *resolver = calloc(1, sizeof(*resolver));
	CLEANUP(freep) struct commons *commons = calloc(1, sizeof(*commons));
	if (!resolver || !commons)
		return -ENOMEM;

	commons->work = options->work;
	pthread_mutex_init(&commons->known.lock, NULL);
	int r = lookup_queue_new(&work, MOVE(commons), &resolver->queue);
	if (r >= 0)
		*ret = MOVE(resolver);
	return r;
}

int resolver_new(struct resolver **ret)
{
	const struct resolver_options options = { lookup_worker_answer, 10 * NS_PER_S,
						  10 * NS_PER_S };

	return resolver_new_with(&options, ret);
}

int resolver_ask(struct resolver *resolver, const struct question *question)
{
	if (resolver->open_count == QUESTIONS_MAX)
		return -EBUSY;

	struct lookup *lookup = malloc(sizeof(*lookup));
	if (!lookup)
		return -ENOMEM;
	lookup->work = (struct work){ .size = sizeof(*lookup), .pid = question->task.pid };
	answer_init(&lookup->answer, question);
	resolver->open_count++;
	lookup_queue_add(resolver->queue, &lookup->work);
	return 0;
}

int resolver_fd(const struct resolver *resolver)
{
	return lookup_queue_fd(resolver->queue);
}

bool resolver_take(struct resolver *resolver, struct answer *ret)
{
	CLEANUP(freep)
	struct work *work = resolver->open_count > 0 ? lookup_queue_take(resolver->queue) : NULL;

	if (!work)
		return false;
	resolver->open_count--;
	*ret = ((struct lookup *)work)->answer;
	return true;
}

void resolver_free(struct resolver *resolver)
{
	if (resolver)
		lookup_queue_free(resolver->queue);
	free(resolver);
}
