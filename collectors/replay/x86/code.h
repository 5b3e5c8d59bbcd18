/* The code that a try has met, decoded once into blocks: runs of ops with one way in. */
#pragma once

#include "collectors/replay/memory.h"
#include "collectors/replay/x86/decode.h"

#define CODE_OPS 5120
#define CODE_BLOCKS 1024
#define CODE_SLOTS (4 * CODE_BLOCKS)
#define BLOCK_OPS_MAX 250 /* So that a stride fits in a byte. */

/* Which vector instructions have their values worked out. Each is tried only if the one before
 * has left a branch undecided. */
enum following {
	FOLLOW_NONE,
	FOLLOW_STEERING, /* Those that lead to flags or general registers. */
	FOLLOW_ALL,
};

struct loop;

struct block {
	uint64_t address;
	struct op *first_visited;
	struct op *end;
	struct block *next;  /* These two are NULL until they are first needed. */
	struct block *taken; /* After a computed jump, where it led last. */
	struct flow flow;
	uint64_t runs; /* In this walk. */
	uint64_t times_taken;
	uint32_t vectors_written;
	uint32_t vectors_skipped; /* Those of them that it leaves without a value. */
	uint16_t count;
	uint16_t steps; /* What a run costs. */

	/* For the head of a loop: how many passes to wait before trying a jump, now and next. */
	uint16_t wait;
	uint16_t next_wait;
	struct loop *loop;

	struct op *ops;
	uint64_t next_address;
	uint64_t vectors_needed;  /* At its start, in order to steer. */
	uint64_t runs_kept[GAPS]; /* At the best match. */
	uint64_t times_taken_kept[GAPS];
};

struct code {
	const struct replay_sample *samples; /* A block begins at each one's address. */
	enum following following;
	bool visits_memory; /* Every op that loads or stores has its address worked out. */
	uint32_t op_count;
	uint32_t block_count;
	uint16_t slots[CODE_SLOTS]; /* A hash table of block numbers, from 1. */
	struct op_decoder decoder;
	struct block blocks[CODE_BLOCKS];
	struct op ops[CODE_OPS];
};

/* Forgets all blocks. */
void code_open(struct code *code, const struct replay_request *request);

/* Finds or decodes a block. Returns NULL if the tables are full. */
struct block *code_block(struct code *code, struct memory *memory, uint64_t address);

/* Chooses the actions of a new block's ops. */
void steering_choose_new(const struct code *code, struct block *block);

/* Chooses the actions of all ops anew, by code->following and the branches seen so far. */
void steering_choose(struct code *code);

static inline uint64_t block_runs_kept(const struct block *block)
{
	return block->runs_kept[0] + block->runs_kept[1];
}
