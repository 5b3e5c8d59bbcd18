/* Tells cheaply, during a tick, whether a capture could have lanes to judge. It looks for the
 * opcodes of floating-point arithmetic without decoding, and so errs towards yes. BPF programs
 * include this too. Each function takes the code at the instruction pointer. */
#pragma once

#include "collectors/registers/task/x86_operands.h"

#define NEAR_BEFORE 12 /* How many bytes are looked at. */
#define NEAR_AFTER 40

#define X86_ADDSUB 0xd0
#define X86_BF16_DOT_PRODUCT 0x52

/* x87's opcodes are common bytes, so they count only where an instruction must or may start. */
WALK_INLINE bool x86_near_arithmetic(const volatile __u8 *code)
{
	if (x86_is_x87(code[0]) || (code[0] >> 4 == 4 && x86_is_x87(code[1])) ||
	    (x86_is_x87(code[-2]) && code[-1] >= 0xc0))
		return true;
	for (const volatile __u8 *at = code - NEAR_BEFORE; at < code + NEAR_AFTER - 4; at++) {
		__u8 escape = at[0], opcode;

		if (escape == 0x0f)
			opcode = at[1];
		else if (escape == 0xc5)
			opcode = at[2];
		else if (escape == 0xc4 && (at[1] & 0x1c) == 0) /* The first maps. */
			opcode = at[3];
		else if (escape == 0x62)
			opcode = at[4];
		else
			continue;
		if (x86_is_arithmetic(opcode) || opcode == X86_ADDSUB ||
		    (escape == 0x62 && opcode == X86_BF16_DOT_PRODUCT) ||
		    ((escape == 0xc4 || escape == 0x62) && x86_is_fma(opcode)))
			return true;
	}
	return false;
}

/* The groups of scalar floating point, of NEON's operations on floats and by element, and of
 * SVE's floating point. */
WALK_INLINE bool arm64_near_arithmetic(const volatile __u8 *code)
{
	for (const volatile __u8 *at = code - 4; at < code + 32; at += 4) {
		__u32 word = at[0] | at[1] << 8 | at[2] << 16 | (__u32)at[3] << 24;

		if ((word & 0x5e000000) == 0x1e000000 || (word & 0x8f00c000) == 0x0e00c000 ||
		    (word & 0x8f60c400) == 0x0e400400 || (word & 0x8f000400) == 0x0f000000 ||
		    (word & 0xfe000000) == 0x64000000)
			return true;
	}
	return false;
}
