/* Counts the stacks of one fault's hits, to find the one that most of them share. */
#pragma once

#include <vecmond/named_stack.h>

#define CANDIDATES_MAX 24

/* Starts as zeros. */
struct votes {
	unsigned hits;
	unsigned hits_with_caller;
	struct candidate {
		struct named_stack *stack;
		uint64_t path; /* Hashes: of all its frames, and of its caller. */
		uint64_t caller;
		unsigned hits;
	} stacks[CANDIDATES_MAX];
};

void votes_add(struct votes *votes, const struct named_stack *stack);

/* The commonest stack of the commonest caller, or NULL if there have been no hits. */
const struct candidate *votes_leader(const struct votes *votes);

/* Whether more hits are unlikely to change that. */
bool votes_suffice(const struct votes *votes);

void votes_clear(struct votes *votes);
