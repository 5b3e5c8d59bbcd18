/* Follows the values through the instructions of a window, into an observation's counts.
 *
 * Each value is counted once, in the type of the first instruction that uses it. Instructions
 * must be given in the order in which they run. */
#pragma once

#include "collectors/inspect/fate.h"

/* What is known of an operand at one point of the window. */
struct content {
	const uint8_t *bytes;
	uint8_t size;	/* How many of its bytes are in sight. None, once it is overwritten. */
	uint8_t repeat; /* They repeat after this many, or else it is 0. */
	enum element element; /* Of the two sets below, and of what x87 has loaded. */
	uint64_t nan;	      /* The lanes that the window has computed from NaN, */
	uint64_t inf;	      /* and from Inf. */
	bool counted;
	bool loaded; /* It is in memory, or a copy of what is, and not in a slot on the stack. */
	const struct memory_operand *memory; /* NULL, or where it was captured. */
};

struct lane_window {
	const struct capture *capture;
	struct observation *observation;
	struct nan_marks *marks; /* May be NULL. */
	struct content contents[VECTOR_COUNT];
	uint16_t stale_masks;	     /* A bit for each that the window has overwritten. */
	uint64_t in_use;	     /* A bit for each register that it reads or writes. */
	uint64_t sums;		     /* A bit for each that one of its multiply-adds writes. */
	struct fate_start first_nan; /* The first result that has one. */
	struct fate_start first_inf;
};

/* The capture must have registers. */
void lanes_begin(struct lane_window *window);

/* Judges the instruction before the pointer by its result and by the sources that survive it.
 * If it may have been skipped, only the result has the same meaning on every path.
 * The observation's mode must be set. */
void lanes_judge_previous(struct lane_window *window, const struct instruction *instruction, int at,
			  bool surely_ran);

/* Judges an instruction that is yet to run by its sources. */
void lanes_judge_next(struct lane_window *window, const struct instruction *instruction, int at);
