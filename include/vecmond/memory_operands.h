/* What the next few x86-64 instructions will read from memory, copied at the moment of the sample.
 * BPF programs include this too. */
#pragma once

#include <linux/types.h>

#define MEMORY_OPERANDS_MAX 4

struct memory_operands {
	__u32 count;
	struct memory_operand {
		__u64 address;
		__u16 at; /* Where its instruction starts, in bytes from the instruction pointer. */
		__u16 size;
		__u8 bytes[64];
	} each[MEMORY_OPERANDS_MAX];
};
