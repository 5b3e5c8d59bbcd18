#include "daemon/workloads/errand.h"

#include <vecmond/deadline.h>
#include <vecmond/thread.h>

#include <semaphore.h>
#include <stdatomic.h>
#include <string.h>

struct errand {
	void (*run)(void *data);
	sem_t done;
	atomic_bool half_freed; /* Of the thread and the caller, the second to let go frees it. */
	max_align_t data[];
};

void errand_free(struct errand *errand)
{
	if (errand && atomic_exchange(&errand->half_freed, true))
		free(errand);
}

static void *run_errand(void *argument)
{
	struct errand *errand = argument;

	errand->run(errand->data);
	sem_post(&errand->done);
	errand_free(errand);
	return NULL;
}

struct errand *errand_start(void (*run)(void *data), const void *data, size_t size)
{
	const struct thread_options options = { .name = "vecmond-names", .cpu = ANY_CPU };
	CLEANUP(freep) struct errand *errand = calloc(1, sizeof(*errand) + size);
	pthread_t thread;

	if (!errand)
		return NULL;
	errand->run = run;
	sem_init(&errand->done, 0, 0);
	memcpy(errand->data, data, size);
	if (thread_start(&options, run_errand, errand, &thread) < 0)
		return NULL;
	pthread_detach(thread);
	return MOVE(errand);
}

const void *errand_result(struct errand *errand, uint64_t patience_ns)
{
	uint64_t end_ns = patience_ns > 0 ? clock_ns(CLOCK_MONOTONIC) + patience_ns : 0;
	const struct timespec end = timespec_of(end_ns);

	if (sem_clockwait(&errand->done, CLOCK_MONOTONIC, &end) < 0)
		return NULL;
	sem_post(&errand->done);
	return errand->data;
}
