/* Turns how often each block ran into a result. */
#pragma once

#include "collectors/replay/x86/code.h"

/* Adds what a block did in one gap. */
void tally_block(struct replay_counts *sum, const struct block *block, unsigned gap);

void tally_gap(const struct code *code, unsigned gap, struct replay_counts *ret);

/* In hot_loop.c. next is the block at which the walk stopped. It leaves the sizes of the loop's
 * data alone. */
void describe_hot_loop(struct code *code, const struct block *next, struct replay_loop *ret);

static inline uint64_t block_instructions_kept(const struct block *block)
{
	return block_runs_kept(block) * block->count;
}

/* The same for a walk that has failed, whose runs take the place of the first gap's. Finds only a
 * loop that calls. */
void describe_calling_loop(struct code *code, const struct block *next, struct replay_loop *ret);
