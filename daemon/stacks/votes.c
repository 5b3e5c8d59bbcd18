#include "daemon/stacks/votes.h"

#include <vecmond/hash.h>

#define ENOUGH_WITH_CALLER 32
#define ENOUGH 128

/* Hits are spread over the leaf's instructions, so its offset is left out. */
static uint64_t hash_frame(uint64_t hash, const struct named_stack *stack, unsigned index)
{
	const struct named_frame *frame = &stack->frames[index];
	uint64_t place = frame->line > 0 || index == 0 ? frame->line : frame->offset;

	hash = hash_string(hash_string(hash_string(hash, frame->function), frame->file),
			   frame->object);
	return hash_bytes(hash, &place, sizeof(place));
}

void votes_add(struct votes *votes, const struct named_stack *stack)
{
	struct candidate new = { .path = HASH_START, .hits = 1 }, *rarest = votes->stacks;

	for (unsigned i = 0; i < stack->count; i++)
		new.path = hash_frame(new.path, stack, i) + stack->frames[i].guessed;
	if (stack->caller != NO_CALLER)
		new.caller = hash_frame(HASH_START, stack, (unsigned)stack->caller) | 1;
	votes->hits++;
	votes->hits_with_caller += new.caller != 0;

	for (struct candidate *old = votes->stacks; old < votes->stacks + CANDIDATES_MAX; old++) {
		if (old->stack && old->path == new.path) {
			old->hits++;
			return;
		}
		if (old->hits < rarest->hits || (old->hits == rarest->hits && !old->caller))
			rarest = old;
	}
	/* A new stack takes the rarest one's place, but not if only that one has a caller. */
	new.stack = new.caller || !rarest->caller ? named_stack_copy(stack) : NULL;
	if (!new.stack)
		return;
	free(rarest->stack);
	*rarest = new;
}

/* By its caller's hits; then a caller of the thread's own goes before a guessed one. */
static uint64_t rank(const struct votes *votes, const struct candidate *candidate)
{
	uint64_t shared = 0;

	if (!candidate->caller)
		return candidate->hits;
	for (size_t i = 0; i < CANDIDATES_MAX; i++)
		if (votes->stacks[i].caller == candidate->caller)
			shared += votes->stacks[i].hits;
	return (2 * shared + !candidate->stack->frames[candidate->stack->caller].guessed) << 32 |
	       candidate->hits;
}

const struct candidate *votes_leader(const struct votes *votes)
{
	const struct candidate *leader = NULL;

	for (size_t i = 0; i < CANDIDATES_MAX; i++)
		if (votes->stacks[i].stack &&
		    (!leader || rank(votes, &votes->stacks[i]) > rank(votes, leader)))
			leader = &votes->stacks[i];
	return leader;
}

bool votes_suffice(const struct votes *votes)
{
	return votes->hits_with_caller >= ENOUGH_WITH_CALLER || votes->hits >= ENOUGH;
}

void votes_clear(struct votes *votes)
{
	for (size_t i = 0; i < CANDIDATES_MAX; i++)
		free(votes->stacks[i].stack);
	*votes = (struct votes){ 0 };
}
