/* Parts of the description of a hot loop. Each takes a loop that has been run and analysed. */
#pragma once

#include "collectors/replay/x86/loop.h"

/* How far its memory operand moved on in its last run. */
static inline int64_t address_step(const struct op *op)
{
	return (int64_t)(op->last_address - op->address_before);
}

/* x87 code is measured as the doubles that would replace it. */
static inline unsigned lane_bytes(const struct op *op)
{
	return op->element >= ELEMENT_F64 ? 8 : op->element == ELEMENT_F32 ? 4 : 2;
}

/* In chains.c: what a pass takes over from the one before. */
void describe_chains(const struct loop *loop, struct replay_loop *facts);

/* In pass_work.c: the arithmetic and the streams of a pass. It needs the chains. */
void describe_work(const struct loop *loop, struct replay_loop *facts);
