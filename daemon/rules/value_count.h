/* Turns a sample into the counts that the rules on NaN and Inf work with.
 *
 * Most come from the sample alone. Some compare it with earlier ones: if one sample reads a NaN
 * from a block of memory and a later one reads numbers there, the NaN has not stayed. */
#pragma once

#include "daemon/rules/majority.h"
#include "daemon/rules/rule_family.h"

#define REMEMBERED_BLOCKS 256

/* Starts as all zeros. */
struct value_counter {
	/* The ids of blocks that have held such a value. A new one may take an old one's place. */
	uint16_t blocks[BLOCK_SIZE_COUNT][REMEMBERED_BLOCKS];
	struct file_vote main;
	bool last_was_whole; /* The last eligible sample was a hit in all of its lanes. */
};

/* Fills in the symptom's tally and clean. */
void value_count(struct value_counter *counter, bool is_nan, struct symptom *symptom);
