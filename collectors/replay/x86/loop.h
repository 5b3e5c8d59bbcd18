/* What can be told of a loop from its code: how each value changes from one pass to the next. A
 * loop here is one way round, so a loop with an `if` in it is two. */
#pragma once

#include "collectors/replay/x86/code.h"

#define LOOP_BLOCKS_MAX 32
#define LOOP_SLOTS_MAX 80
#define LOOP_VARIABLES_MAX (GENERAL_COUNT + LOOP_SLOTS_MAX)

enum course {
	COURSE_CONSTANT,
	COURSE_LINEAR, /* A sum of multiples of the loop's linear variables. */
	COURSE_IRREGULAR,
};

/* Its variables are the general registers, and then its slots: fixed addresses that it stores to,
 * such as a counter that the compiler keeps on the stack. */
struct loop {
	struct block *blocks[LOOP_BLOCKS_MAX];
	unsigned block_count;

	const struct op *slots[LOOP_SLOTS_MAX]; /* An op that stores to each. */
	unsigned slot_count;
	uint8_t courses[LOOP_VARIABLES_MAX]; /* At the start of a pass. */
	uint8_t branch_courses[LOOP_BLOCKS_MAX];
	uint16_t generals_written;
	uint64_t vectors_written;
	unsigned instructions;
	bool has_arithmetic;
	bool calls;
	/* Every pass does the same work, until a branch on linear values goes the other way. */
	bool is_regular;
};

/* Fills in the rest from the blocks, and sets the address_course of their ops. */
void loop_analyse(struct loop *loop);

#define LOOP_FOREACH_OP(op, loop)                                                                  \
	for (struct block *const *block_ = (loop)->blocks;                                         \
	     block_ < (loop)->blocks + (loop)->block_count; block_++)                              \
		for (struct op *op = (*block_)->ops; op < (*block_)->end; op++)

#define LOOP_FOREACH_VISITED(op, loop)                                                             \
	for (struct block *const *block_ = (loop)->blocks;                                         \
	     block_ < (loop)->blocks + (loop)->block_count; block_++)                              \
		for (struct op *op = (*block_)->first_visited; op < (*block_)->end;                \
		     op += op->stride)
