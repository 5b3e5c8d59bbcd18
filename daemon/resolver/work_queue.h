/* Work on a process's files and memory, which can block for good, done by threads that can be left
 * behind. No call here waits, and every piece of work comes back exactly once, done or not. */
#pragma once

#include <vecmond/base.h>

#include <sys/queue.h>

/* The start of a block from malloc(), which holds both the question and room for its answer. */
struct work {
	size_t size; /* Of the block. */
	uint32_t pid;

	STAILQ_ENTRY(work) link; /* The rest is the queue's. */
	uint64_t since_ns;	 /* When it was added, and then when it was begun. */
	unsigned attempts;
};

struct work_options {
	const char *thread_name;
	/* Works on a copy, which replaces the work if it is in time. Returns false to have it tried
	 * again. tools starts as zeros, and is the thread's own. */
	bool (*run)(void *shared, void *tools, struct work *work);
	size_t tools_size;
	void (*put_away)(void *tools);
	void (*pause)(void *tools); /* After pause_ns with no work. May be NULL. */
	uint64_t pause_ns;
	void (*release)(struct work *work); /* Frees one that is not taken. */
	uint64_t deadline_ns; /* For one piece of work. It may wait twice as long for its turn. */
	uint64_t idle_ns;     /* After this much longer, the thread ends. */
};

struct work_queue;

/* Takes shared over, which is NULL or from malloc(), and lasts as long as any thread does. */
int lookup_queue_new(const struct work_options *options, void *shared, struct work_queue **ret);

void lookup_queue_add(struct work_queue *queue, struct work *work); /* Takes the work over. */

/* Readable while there is work to take. */
int lookup_queue_fd(const struct work_queue *queue);

/* The next piece that has come back, or NULL. Call it regularly while any is out: it also gives up
 * on stuck threads. */
struct work *lookup_queue_take(struct work_queue *queue);

void lookup_queue_free(struct work_queue *queue); /* Accepts NULL. */
