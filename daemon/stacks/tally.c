#include "daemon/stacks/tally.h"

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

void tally_add(struct tally *tally, const struct named_stack *stack)
{
	struct tallied new = { .path = HASH_START, .hits = 1 }, *rarest = tally->stacks;

	for (unsigned i = 0; i < stack->count; i++)
		new.path = hash_frame(new.path, stack, i) + stack->frames[i].guessed;
	if (stack->caller != NO_CALLER)
		new.caller = hash_frame(HASH_START, stack, (unsigned)stack->caller) | 1;
	tally->hits++;
	tally->hits_with_caller += new.caller != 0;

	for (struct tallied *old = tally->stacks; old < tally->stacks + TALLY_STACKS_MAX; old++) {
		if (old->stack && old->path == new.path) {
			old->hits++;
			return;
		}
		if (old->hits < rarest->hits || (old->hits == rarest->hits && !old->caller))
			rarest = old;
	}
	if ((new.caller || !rarest->caller) && (new.stack = named_stack_copy(stack)))
		free(TAKE(*rarest, new).stack);
}

/* By its caller's hits; then a caller of the thread's own goes before a guessed one. */
static uint64_t rank(const struct tally *tally, const struct tallied *tallied)
{
	uint64_t shared = 0;

	if (!tallied->caller)
		return tallied->hits;
	for (size_t i = 0; i < TALLY_STACKS_MAX; i++)
		if (tally->stacks[i].caller == tallied->caller)
			shared += tally->stacks[i].hits;
	return (2 * shared + !tallied->stack->frames[tallied->stack->caller].guessed) << 32 |
	       tallied->hits;
}

const struct tallied *tally_leader(const struct tally *tally)
{
	const struct tallied *leader = NULL;

	for (size_t i = 0; i < TALLY_STACKS_MAX; i++)
		if (tally->stacks[i].stack &&
		    (!leader || rank(tally, &tally->stacks[i]) > rank(tally, leader)))
			leader = &tally->stacks[i];
	return leader;
}

bool tally_is_full(const struct tally *tally)
{
	return tally->hits_with_caller >= ENOUGH_WITH_CALLER || tally->hits >= ENOUGH;
}

void tally_clear(struct tally *tally)
{
	for (size_t i = 0; i < TALLY_STACKS_MAX; i++)
		free(tally->stacks[i].stack);
	*tally = (struct tally){ 0 };
}
