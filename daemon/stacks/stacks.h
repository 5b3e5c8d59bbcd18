/* Decides whose call stacks the sampler copies, and keeps for each kind of fault the stack that
 * most of its hits share. The resolver names the stacks.
 *
 * Copying a stack is costly, so a process is watched only while a fault or a profile needs that.
 * Times are CLOCK_MONOTONIC. Nothing here waits, and it has no memory to speak of while no process
 * is watched. */
#pragma once

#include "daemon/resolver/resolver.h"

struct stacks;

struct stacks_options {
	/* As resolver_ask(). No answer may come once stacks has been freed. */
	int (*ask)(void *context, const struct question *question, answer_handler *handler,
		   void *handler_context);
	/* Are to call sampler_watch_stacks() and sampler_profile(). Only stacks_advance() calls
	 * them, when a list has changed. */
	void (*watch)(void *context, const struct stack_watch watches[], size_t count);
	void (*profile)(void *context, bool everyone, const struct stack_watch listed[],
			size_t count);
	void *context;
};

int stacks_new(const struct stacks_options *options, struct stacks **ret);

/* It starts enabled. Otherwise it watches nothing, and so starts no symbolizer. */
void stacks_enable(struct stacks *stacks, bool enabled);
bool stacks_are_enabled(const struct stacks *stacks);

/* Chooses the stacks to show and whom to watch. Call it after every resolver_advance(). */
void stacks_advance(struct stacks *stacks, uint64_t now_ns);

/* For findings. A set of kinds has the bit 1 << kind for each. */

/* Asks where the process has these faults. Repeat it at least every second or two for as long as
 * that holds: the watch ends by itself once there are enough hits. */
void stacks_watch_faults(struct stacks *stacks, const struct task_identity *task, unsigned kinds);

/* Takes every capture, with the kinds of which it is a hit. Returns at once if it has no stack. */
void stacks_take(struct stacks *stacks, const struct capture *capture, unsigned hits);

/* The stack that most hits share, valid until the next stacks_advance(). NULL if there is none, or
 * if it is still the one of *version, which starts as 0 and is brought up to date. */
const struct named_stack *stacks_read(struct stacks *stacks, const struct task_identity *task,
				      enum finding_kind kind, uint64_t *version);

/* Whether hits of the process are being named, so that stacks_read() may yet change. */
bool stacks_pending(const struct stacks *stacks, const struct task_identity *task);

/* No more hits will come: chooses the stacks from those that there are, however few. */
void stacks_finish(struct stacks *stacks);

/* For profiles. */

/* Has the process's samples carry their stacks, with its interpreter's frames. */
void stacks_watch_process(struct stacks *stacks, const struct task_identity *task,
			  uint64_t until_ns);

/* Has all other samples carry their native stacks too. */
void stacks_watch_all(struct stacks *stacks, uint64_t until_ns);

void stacks_free(struct stacks *stacks); /* Accepts NULL. */
DEFINE_CLEANUP(struct stacks *, stacks_free)
