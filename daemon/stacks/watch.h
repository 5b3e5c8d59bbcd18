/* One process whose stacks are copied, and what the stacks of its hits have shown. */
#pragma once

#include "daemon/stacks/votes.h"

#include <vecmond/capture.h>
#include <vecmond/shares.h>

/* The search for the stack of one kind of fault. */
struct fault_search {
	uint64_t asked_until_ns;
	struct votes *votes; /* While hits are being counted. */
	bool has_news;	     /* Some have been counted since the stack was chosen, ... */
	uint64_t news_ns;    /* ... and when that was first noticed, or 0. */
	bool finished;

	struct named_stack *stack; /* The one that was chosen. */
	uint64_t path;
	uint64_t version;
	uint64_t chosen_ns;
};

struct watch {
	struct task_identity task;
	struct holder holder;
	uint64_t asked_ns;
	uint64_t profiled_until_ns;

	bool has_layout; /* The resolver has answered, if only that there is none. */
	struct python_layout layout;
	uint64_t layout_due_ns;
	uint64_t layout_pause_ns;

	unsigned open_stacks; /* With the resolver. */
	bool has_pool;	      /* Some hits needed another thread's stack. */

	bool has_slot;	   /* Among the few processes that the sampler watches for faults. */
	uint64_t spent_ns; /* In such a slot, since its last rest. */
	uint64_t rest_ns;
	uint64_t rests_until_ns;

	struct fault_search searches[KIND_COUNT];
};

/* Keeps the searches for these kinds going for a few seconds more. */
void watch_renew(struct watch *watch, unsigned kinds, uint64_t now_ns);

/* The kinds whose hits are being counted. */
unsigned watch_open_kinds(const struct watch *watch, uint64_t now_ns);

bool watch_wants_slot(const struct watch *watch, uint64_t now_ns);

void watch_count(struct watch *watch, unsigned kinds, const struct named_stack *stack);

/* Chooses the stacks to show, once there are some hits to go by, or with `last` from any. */
void watch_choose(struct watch *watch, bool last, uint64_t now_ns);

/* As stacks_read(). */
const struct named_stack *watch_read(struct watch *watch, enum finding_kind kind, uint64_t *version,
				     uint64_t now_ns);

bool watch_is_pending(const struct watch *watch);

/* Charges time in a slot. A process that does not give enough hits rests, longer each time. */
void watch_spend(struct watch *watch, uint64_t ns, uint64_t now_ns);

void watch_free(struct watch *watch);
