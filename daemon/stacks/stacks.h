/* Captures in, named call stacks out. Decides whose stacks are copied, has a worker thread unwind
 * and name them, and keeps for each kind of fault the stack that most of its hits share.
 *
 * Until it is asked about a process it has no thread, no child and no memory to speak of, and it
 * returns to that. All calls come from one thread, and only those that say so wait. */
#pragma once

#include "daemon/stacks/named_stack.h"

#include <vecmond/capture.h>

struct stacks;

/* Each function may be NULL if what leads to it is never asked for. */
struct stacks_options {
	/* Are to call sampler_watch_stacks() and sampler_profile(). Only stacks_advance() calls
	 * them, when a list has changed. */
	void (*watch)(void *context, const struct stack_watch watches[], size_t count);
	void (*profile)(void *context, bool everyone, const struct stack_watch listed[],
			size_t count);
	/* Gives what stacks_name_later() asked for, borrowed for the call. The stack is NULL if the
	 * worker did not get to it. Only stacks_advance() and the calls that wait call it. */
	void (*named)(void *context, uint64_t ticket, const struct named_stack *stack);
	void *context;
};

int stacks_new(const struct stacks_options *options, struct stacks **ret);

/* It starts enabled. Otherwise it takes on nothing, and so starts no symbolizer. */
void stacks_enable(struct stacks *stacks, bool enabled);

/* Readable when stacks_advance() has something to do. */
int stacks_fd(const struct stacks *stacks);

/* Takes in the worker's results and chooses whom to watch. Call it after every drain. */
void stacks_advance(struct stacks *stacks, uint64_t now_ns);

/* For findings. A set of kinds has the bit 1 << kind for each. */

/* Wants to know where the process has these faults. Repeat it at least every second or two for as
 * long as that holds: the watch ends by itself once there are enough hits. */
void stacks_suspect(struct stacks *stacks, const struct task_identity *task, unsigned kinds);

/* Takes every capture, with the kinds of which it is a hit. Returns at once if it has no stack. */
void stacks_take(struct stacks *stacks, const struct capture *capture, unsigned hits);

/* The stack that most hits share, valid until the next stacks_advance(). NULL if there is none, or
 * if it is still the one of *version, which starts as 0 and is brought up to date. */
const struct named_stack *stacks_read(struct stacks *stacks, const struct task_identity *task,
				      enum finding_kind kind, uint64_t *version);

/* Whether hits of the process are with the worker, so that stacks_read() may yet change. */
bool stacks_pending(const struct stacks *stacks, const struct task_identity *task);

/* Waits until the worker has done all that it was given, or has been given up on. */
void stacks_finish(struct stacks *stacks);

/* Drops what is known of a process. That happens by itself a minute after it was last asked for. */
void stacks_forget(struct stacks *stacks, const struct task_identity *task);

/* For profiles. */

/* Puts the process in the list for profile() for this long. */
void stacks_want(struct stacks *stacks, const struct task_identity *task, uint64_t for_ns);

/* Wants native stacks of those that are not listed too. */
void stacks_want_all(struct stacks *stacks, uint64_t for_ns);

/* Has a capture named: its leaf alone if it has no stack. Unless this fails, as with -EBUSY, there
 * will be one call of named() with the ticket. */
int stacks_name_later(struct stacks *stacks, const struct capture *capture, uint64_t ticket);

/* For a tracer, which holds the thread stopped. Both wait, and can give -ETIMEDOUT. */

/* What python_read_chain() needs. Zeros if the process runs no known CPython. */
int stacks_python_layout(struct stacks *stacks, const struct task_identity *task,
			 struct python_layout *ret);

/* Names one capture. Release the stack with free(). */
int stacks_name(struct stacks *stacks, const struct capture *capture, struct named_stack **ret);

void stacks_free(struct stacks *stacks); /* Accepts NULL. Does not wait for a stuck worker. */
DEFINE_CLEANUP(struct stacks *, stacks_free)
