/* The saved state on arm64, as the BPF program copies it. On x86-64 it is the XSAVE area. */
#pragma once

#include <linux/types.h>

struct record_arm64_state {
	__u8 vectors[32][64]; /* Without live SVE state, 16 bytes each and packed at the start. */
	__u8 predicates[16][8];
	__u32 fpsr;
	__u32 fpcr;
	__u32 sve_bytes;
	__u32 sve_live;
};
