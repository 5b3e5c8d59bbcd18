/* Counts the stacks of one fault's hits, to find the one that most of them share. */
#pragma once

#include "daemon/stacks/named_stack.h"

#define TALLY_STACKS_MAX 24

/* Starts as zeros. */
struct tally {
	unsigned hits;
	unsigned hits_with_caller;
	struct tallied {
		struct named_stack *stack;
		uint64_t path; /* Hashes: of all its frames, and of its caller. */
		uint64_t caller;
		unsigned hits;
	} stacks[TALLY_STACKS_MAX];
};

void tally_add(struct tally *tally, const struct named_stack *stack);

/* The commonest stack of the commonest caller, or NULL if there have been no hits. */
const struct tallied *tally_leader(const struct tally *tally);

/* Whether more hits are unlikely to change that. */
bool tally_is_full(const struct tally *tally);

void tally_clear(struct tally *tally);
