/* A walk interprets the program from one sample, until it comes to the next or has to give up. */
#pragma once

#include "collectors/replay/footprint.h"
#include "collectors/replay/x86/goal.h"
#include "collectors/replay/x86/loop.h"

#define WALK_LOOPS 12

/* Two passes of a loop are watched before the rest is jumped over. */
struct watch {
	struct block *head; /* NULL if no loop is being watched. */
	struct loop *loop;
	bool is_learning; /* Its blocks are still being collected, in a pass before those two. */
	unsigned passes;
	unsigned position;			       /* Among its blocks. */
	uint64_t terms[2][LOOP_BLOCKS_MAX][3];	       /* Of the flags at the end of each block. */
	struct value variables[3][LOOP_VARIABLES_MAX]; /* Before, between and after the passes. */
};

struct walk {
	/* For the whole try. */
	uint64_t steps; /* Without those for decoding and reading: see walk_steps(). */
	uint64_t steps_max;
	uint64_t vdso;
	bool may_jump;
	bool stays_in_call;
	bool waits;
	bool has_returned; /* From the function in which a walk began. */
	unsigned loops_made;

	/* For this walk. */
	struct block *block;	  /* The one to run next, or that it stopped at. */
	struct block *goal_block; /* NULL if it has no goal. */
	uint64_t instructions;
	uint64_t instructions_max;
	uint32_t vectors_written;
	uint8_t doubt; /* Of the branch that stopped it. */
	int depth;     /* Calls, less returns. */

	struct goal goal;
	struct watch watch;
	struct loop loops[WALK_LOOPS];
	struct footprint footprint; /* Kept only if code.visits_memory. */
	struct machine machine;
	struct code code;
};

void walk_open(struct walk *walk, const struct replay_request *request);

/* Walks from samples[gap] to the next, within a number of instructions. If it gets there, the
 * blocks and ops have their kept counts for that gap. */
enum replay_outcome walk_gap(struct walk *walk, const struct replay_sample *samples, unsigned gap,
			     uint64_t instructions_max);

/* Walks on from a sample with no goal, for some more steps, to see where the program goes. */
void walk_ahead(struct walk *walk, const struct replay_sample *sample, uint64_t steps);

uint64_t walk_steps(const struct walk *walk);

/* In jump.c. The walk has run a block and found the next. It calls the first when that was a
 * branch back and no loop is watched, and the second whenever one is. */
void jump_watch(struct walk *walk, struct block *head);
void jump_follow(struct walk *walk, struct block *next);
