/* Work that may never return, such as a read from a dead NFS server or a question to a directory
 * server, done on a thread that can be left behind.
 *
 * One worker takes the work in order. If it is slow over a piece, another thread stands in for it
 * until it is back, so only work on the same subject has to wait. Threads start when there is
 * work and end when there is none. One thread makes all the calls here, and only those that say so
 * wait. */
#pragma once

#include <vecmond/base.h>

#include <sys/queue.h>

/* The start of a block from malloc(), which holds both a question and room for its answer. The
 * block shares nothing with the caller, since the worker may outlive both the caller and the
 * queue. */
struct work {
	/* On a worker's thread. tools are that thread's own, and start as zeros. */
	void (*run)(struct work *work, void *tools);
	/* On the caller's thread, exactly once, unless the queue is freed first. If the work is not
	 * done, run() has not begun or is still going on, so nothing that it writes may be read. */
	void (*finish)(struct work *work, bool done);
	/* Frees the block once both are over, on either thread. NULL stands for free(). */
	void (*release)(struct work *work);

	uint64_t subject; /* Such as a pid. Work on one subject is done in order. */
	uint32_t user;	  /* One user's work cannot take all the threads. */
	bool can_wait; /* Its answer is not worth a wake-up, and waits for the next collection. */

	TAILQ_ENTRY(work) link; /* The rest is the queue's. */
	uint64_t added_ns;
	unsigned references; /* The caller's, and the worker's while it runs. */
	bool goes_first;
	enum { WORK_WAITING, WORK_RUNNING, WORK_DONE, WORK_UNDONE } state;
};

/* All but the name may be left out. */
struct work_options {
	const char *thread_name;
	uint64_t patience_ns; /* A worker that takes longer over one piece gets a stand-in. */
	/* After this long a piece comes back undone. It may wait twice as long for its turn. */
	uint64_t deadline_ns;

	size_t tools_size;
	void (*pause)(void *tools); /* Called after pause_ns with no work. */
	uint64_t pause_ns;
	void (*put_away)(void *tools); /* Called when the thread ends, after idle_ns more. */
	uint64_t idle_ns;
};

struct work_queue;

int work_queue_new(const struct work_options *options, struct work_queue **ret);

/* Takes the work over. */
void work_queue_add(struct work_queue *queue, struct work *work);

/* Readable when there is something to collect. */
int work_queue_fd(const struct work_queue *queue);

/* Calls finish() for all that has come back, which may add more. Call it regularly while any work
 * is out: it is also what notices a slow worker. Returns how many pieces are still out. */
size_t work_queue_collect(struct work_queue *queue);

/* Collects until no work is out, or for this long at most. Returns whether none is. */
bool work_queue_wait(struct work_queue *queue, uint64_t wait_ns);

/* Has one piece done ahead of all others, waits for it, and calls its finish() and no other. */
void work_queue_do_now(struct work_queue *queue, struct work *work);

void work_queue_free(struct work_queue *queue); /* Accepts NULL. Never waits. */
DEFINE_CLEANUP(struct work_queue *, work_queue_free)
