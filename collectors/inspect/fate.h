/* Reads ahead in the code to see what will become of a result that is NaN or Inf.
 *
 *     loop: vdivpd  ymm0, ymm1, ymm2     ; 0/0 in some lanes: the start
 *           vmulpd  ymm0, ymm0, ymm3     ; computed from it, so followed too
 *           vandpd  ymm0, ymm0, ymm4     ; TRAIT_CHOSEN, and followed no further
 *           vmovupd [rdi+rax], ymm0
 *
 * Without the vandpd the answer would be TRAIT_STORED. Only whole registers are followed, and no
 * value is needed, so this goes on past branches and once round a short loop. */
#pragma once

#include "collectors/inspect/instruction.h"

struct fate_start {
	uint64_t vectors; /* A bit for the register that holds the result, or 0 if there is none. */
	int at;		  /* The instruction after the one that gave it. */
};

/* Returns any of TRAIT_MULTIPLIED, TRAIT_STORED, TRAIT_CARRIED, TRAIT_CHOSEN and TRAIT_MIXED. */
unsigned fate_follow(const struct decoder *decoder, const struct capture *capture,
		     struct fate_start start);
