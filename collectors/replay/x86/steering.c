/* Chooses which ops a walk has to visit. Most loops are steered by integers, and their vector
 * instructions need only be counted. Where a branch depends on floats, the instructions that lead
 * to it are found by going backwards through the blocks, as a compiler finds live values. */
#include "collectors/replay/x86/code.h"

/* What is needed at a point in the code, in order to steer from there on. */
struct needs {
	uint64_t vectors;
	uint64_t stack_words; /* Of any frame, by their offset modulo 64 words. */
};

static uint64_t stack_words_of(const struct op *op)
{
	unsigned first = (uint64_t)op->displacement / 8 % 64;
	uint64_t words = (UINT64_C(1) << (MIN(op->memory_size, VECTOR_BYTES) + 7) / 8) - 1;

	if (!op_uses_memory(op) || (op->base != PLACE_RSP && op->base != PLACE_RBP))
		return 0;
	return words << first | words >> (63 - first) >> 1;
}

static bool is_needed(const struct op *op, const struct needs *needs)
{
	return !op->is_vector || op->flags || op->generals_written || op->kind == OP_ZERO_UPPER ||
	       op->vectors_written & needs->vectors ||
	       (op->access & ACCESS_STORES && stack_words_of(op) & needs->stack_words);
}

/* Goes back over a block, from what its successors need. */
static void trace_needs(struct block *block, struct needs *needs)
{
	needs->vectors = (block->next ? block->next->vectors_needed : 0) |
			 (block->taken ? block->taken->vectors_needed : 0);
	for (struct op *op = block->end; op-- > block->ops;) {
		op->action = is_needed(op, needs) ? op->kind : OP_SKIPPED;
		if (op->action == OP_SKIPPED)
			continue;
		needs->vectors &= ~op->vectors_written;
		if (op->kind == OP_UNKNOWN)
			continue;
		needs->vectors |= op->vectors_read;
		if (op->access & ACCESS_LOADS)
			needs->stack_words |= stack_words_of(op);
	}
}

static void choose_steering(struct code *code)
{
	struct needs needs = { 0 };
	bool grew;

	do {
		grew = false;
		for (struct block *block = code->blocks + code->block_count;
		     block-- > code->blocks;) {
			uint64_t stack_words = needs.stack_words;

			trace_needs(block, &needs);
			grew |= needs.vectors & ~block->vectors_needed ||
				needs.stack_words != stack_words;
			block->vectors_needed |= needs.vectors;
		}
	} while (grew);
}

/* A skipped op that only writes vectors need not even be visited: its block marks them all at
 * once when it ends. That will not do if a later op of the block touches them. */
static bool can_wait_for_block_end(const struct op *op, uint64_t touched_later)
{
	return !op->flags && !op->generals_written && !(op->access & ACCESS_STORES) &&
	       !(op->vectors_written >> VECTOR_REGISTERS) && !(op->vectors_written & touched_later);
}

/* Floats take longer to interpret than integers, and the more so the more lanes there are. */
static unsigned steps_of(const struct op *op)
{
	if (op->action < OP_MASK)
		return 1;
	return op->scalar || !op->size ? 2 : 3 + op->width / op->size;
}

static void link_visits(const struct code *code, struct block *block)
{
	uint64_t touched_later = 0;

	block->first_visited = block->end;
	block->steps = 1;
	block->vectors_written = block->vectors_skipped = 0;
	for (struct op *op = block->end; op-- > block->ops;) {
		/* Masks are always followed, because they decide how many lanes count. */
		if (op->kind == OP_MASK)
			op->action = OP_MASK;
		if (op->action == OP_SKIPPED && can_wait_for_block_end(op, touched_later)) {
			block->vectors_skipped |= op->vectors_written & ~block->vectors_written;
			op->action = OP_NOTHING;
		} else if (op->action != OP_SKIPPED) {
			touched_later |=
				op->vectors_read | vector_bit(op->upper) | op->vectors_written;
		}
		block->vectors_written |= op->vectors_written;

		if (op->action != OP_NOTHING || (op->write_mask && op->lanes) ||
		    (code->visits_memory && op->access)) {
			op->stride = block->first_visited - op;
			block->first_visited = op;
			block->steps += steps_of(op);
		}
	}
}

/* Until steering_choose() has seen where a new block leads, all of it is followed. */
void steering_choose_new(const struct code *code, struct block *block)
{
	for (struct op *op = block->ops; op < block->end; op++)
		op->action =
			op->is_vector && code->following == FOLLOW_NONE ? OP_SKIPPED : op->kind;
	link_visits(code, block);
}

void steering_choose(struct code *code)
{
	if (code->following == FOLLOW_STEERING)
		choose_steering(code);
	for (struct block *block = code->blocks; block < code->blocks + code->block_count;
	     block++) {
		if (code->following == FOLLOW_STEERING)
			link_visits(code, block);
		else
			steering_choose_new(code, block);
	}
}
