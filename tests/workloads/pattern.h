/* What the pattern workload holds in its registers, for those who check captures of it. */
#pragma once

#include <stdint.h>

/* The holding loop of each phase jumps over the eight bytes of PATTERN_MARKER + phase. A capture's
 * code thus tells the phase, which exposes registers that were saved at an earlier time. */
#define PATTERN_MARKER 0x6e72657474617000
#define PATTERN_PHASES 4
#define PATTERN_MASK_ROW 32 /* Masks follow the vectors as further rows. */

static inline uint8_t pattern_byte(uint32_t tid, unsigned phase, unsigned row, unsigned column)
{
	uint64_t mixed = ((uint64_t)tid << 32 | phase << 24 | row << 16 | column) + 1;

	mixed *= 0x9e3779b97f4a7c15;
	return (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93 >> 56;
}

/* The rounding mode, in MXCSR with every exception masked or in FPCR. */
static inline uint32_t pattern_control(uint32_t tid, unsigned phase)
{
#ifdef __aarch64__
	return (tid + phase) % 4 << 22;
#else
	return 0x1f80 | (tid + phase) % 4 << 13;
#endif
}
