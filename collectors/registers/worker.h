/* A thread that makes captures for a back end, and the queue that takes them to the sampler.
 *
 * The thread reads other processes' memory, which can block for good. The sampler's thread never
 * waits long for it, so a worker owns all that it uses, and whichever side ends last frees it. */
#pragma once

#include "collectors/registers/backend.h"

struct worker;

struct worker_job {
	const char *name;
	void (*run)(struct worker *worker, void *state); /* Returns once it is told to stop. */
	void (*release)(void *state);
};

/* Takes over state, even if it fails. *ret is set before the job runs, which may thus read it. */
int worker_start(const struct backend_setup *setup, const struct worker_job *job, void *state,
		 struct problem *problem, struct worker **ret);

void worker_drain(struct worker *worker, capture_sink *sink, void *context);

uint64_t worker_take_overruns(struct worker *worker, unsigned cpu);

void worker_want_stacks(struct worker *worker, const struct stack_wishes *wishes);

/* As the back end's want_gap(). */
void worker_want_gap(struct worker *worker, uint32_t tid);

void worker_stop(struct worker *worker);

/* The rest is for the job. */

const struct scope *worker_scope(const struct worker *worker);

/* Readable once it is time to stop. */
int worker_stop_fd(const struct worker *worker);

/* Returns false, and early, if it is time to stop. */
bool worker_sleep(struct worker *worker, uint64_t time_ns);

struct stack_wish worker_stack_wish(struct worker *worker, uint32_t pid);

/* Queues a copy, or counts an overrun. Stacks are copied as far as there is room. */
void worker_put(struct worker *worker, const struct capture *capture, enum miss miss);

/* Whether gap samples of this thread are wanted. Each wish is told of once. */
bool worker_take_gap_wish(struct worker *worker, uint32_t tid);

/* Queues a copy and wakes the sampler, unless the last ones still wait. */
void worker_put_gap(struct worker *worker, const struct gap_samples *samples);

void worker_count_overruns(struct worker *worker, unsigned cpu, uint64_t count);
