/* Classifies the lanes that the instructions of a window use, into an observation's counts.
 *
 * Each register is counted once, in the type of the first instruction that uses it. Instructions
 * must be given in the order in which they run. */
#pragma once

#include "collectors/inspect/instruction.h"

/* Set the first two fields and leave the rest zero. Sets of registers have a bit for each. */
struct lane_window {
	const struct vector_registers *registers;
	struct observation *observation;
	uint32_t counted;
	uint32_t stale; /* Overwritten inside the window: the capture has an older value. */
	uint16_t stale_masks;
	uint32_t spoiled; /* Stale, and computed from nothing but NaN or Inf. */
};

/* Judges the instruction before the pointer by its result and by the sources that survive it.
 * If it may have been skipped, only the result has the same meaning on every path.
 * The observation's mode must be set. */
void lanes_judge_previous(struct lane_window *window, const struct instruction *instruction, int at,
			  bool surely_ran);

/* Judges an instruction that is yet to run by its sources. */
void lanes_judge_next(struct lane_window *window, const struct instruction *instruction, int at);
