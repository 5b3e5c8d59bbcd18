/* Replays gap samples on a worker thread, which can be left behind if a process's memory blocks it.
 * Only counts come back. */
#pragma once

#include <vecmond/gap_samples.h>

struct replays;

struct replay_order {
	uint64_t steps_max;
	bool stay_in_call;
	bool describe_loop;
};

struct replay_report {
	/* If not 0, the try says nothing about the code: -ESRCH, the process has ended; -EPERM, its
	 * memory may not be read; -ETIMEDOUT, the worker did not get to it in time; -ENOMEM. */
	int error;
	uint64_t cost_ns; /* The CPU time that it took. */
	struct replay_result result;
};

/* Both are borrowed for the call. */
typedef void replay_listener(void *context, const struct gap_samples *samples,
			     const struct replay_report *report);

int replays_new(replay_listener *listener, void *context, struct replays **ret);

/* Copies the samples. Unless this fails, the listener hears of them once. */
int replays_add(struct replays *replays, const struct gap_samples *samples,
		struct replay_order order);

/* Calls the listener for what is done, after waiting up to wait_ns for the rest. */
void replays_collect(struct replays *replays, uint64_t wait_ns);

void replays_free(struct replays *replays); /* Accepts NULL. */
