/* One process whose stacks are wanted, and what its hits have shown. */
#pragma once

#include "daemon/stacks/votes.h"

#include <vecmond/capture.h>

/* Where one kind of fault is. */
struct explanation {
	uint64_t suspected_until_ns;
	struct votes *votes; /* While hits are being counted. */
	bool has_news;	     /* Some have been counted since the stack was chosen. */
	uint64_t counted_ns; /* When the first of those was. */
	bool finished;

	struct named_stack *stack;
	uint64_t path;
	uint64_t version;
	uint64_t chosen_ns;
};

struct stack_target {
	struct task_identity task;
	uint64_t asked_ns;
	uint64_t wanted_until_ns; /* For a profile. */

	enum { LAYOUT_UNKNOWN, LAYOUT_ASKED, LAYOUT_KNOWN } layout_state;
	struct python_layout python;
	unsigned jobs;	  /* Of its captures, with the worker. */
	bool has_workers; /* Some hits needed another thread's stack. */

	bool watched;
	uint64_t watched_ns; /* Since its last rest. */
	uint64_t rest_ns;
	uint64_t rests_until_ns;

	struct explanation explanations[KIND_COUNT];
};

void target_suspect(struct stack_target *target, unsigned kinds, uint64_t now_ns);

/* The kinds whose hits are being counted. */
unsigned target_open_kinds(const struct stack_target *target, uint64_t now_ns);

void target_count(struct stack_target *target, unsigned kinds, const struct named_stack *stack,
		  uint64_t now_ns);

/* Chooses the stacks to show, once there are some hits to go by, or with `last` from any. */
void target_choose(struct stack_target *target, bool last, uint64_t now_ns);

/* As stacks_read(). */
const struct named_stack *target_read(struct stack_target *target, enum finding_kind kind,
				      uint64_t *version, uint64_t now_ns);

bool target_is_pending(const struct stack_target *target);

/* Charges time under watch. One that does not give enough hits rests, longer each time. */
void target_spend(struct stack_target *target, uint64_t ns, uint64_t now_ns);

void target_free(struct stack_target *target);
