/* The sample that a walk is looking for, and the test of whether the machine has come to it. */
#pragma once

#include "collectors/replay/x86/machine.h"

#define GOAL_WORD_BYTES 4
#define GOAL_WORDS (REPLAY_STACK_BYTES / GOAL_WORD_BYTES)

struct goal {
	const struct replay_sample *sample;
	uint64_t generals[GENERAL_COUNT];
	uint64_t slack[GENERAL_COUNT]; /* How far off a near match may be, where floats steer. */
	/* What differs from the sample before. Only this is evidence of progress. */
	uint16_t changed_generals;
	uint32_t changed_vectors;
	uint16_t changed_words[GOAL_WORDS]; /* Offsets in the sample's stack. */
	uint16_t changed_word_count;
	uint8_t last_differing; /* The register that ruled out the last match: it is tried first. */
};

enum match {
	MATCH_NONE,
	MATCH_NEAR, /* All that is certain agrees, but some probable values do not. */
	MATCH_EXACT,
};

void goal_set(struct goal *goal, const struct replay_sample *before,
	      const struct replay_sample *sample);

/* For a machine that is at the goal's address, and has written these vectors on its way. The
 * misses of a near match are how many values disagree. Where floats steer, a few branches may have
 * gone the wrong way, so a register that has come nearly as far as it should is only a miss. */
enum match goal_match(struct goal *goal, const struct machine *machine, uint32_t vectors_written,
		      bool floats_steer, unsigned *ret_misses);

/* The value of 1 to 8 bytes in the goal's stack. Returns false if it does not hold them. */
bool goal_stack_value(const struct goal *goal, uint64_t address, unsigned size, uint64_t *ret);
