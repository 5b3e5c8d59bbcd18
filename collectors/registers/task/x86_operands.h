/* Finds what the next few x86-64 instructions will load into floating-point arithmetic.
 *
 * That memory changes as soon as the task runs on, so it is found during the tick, where no real
 * decoder can run. This one knows the instructions that fill numeric loops, and stops at any other,
 * at a branch, and at a store, after which memory is no longer what it was. Intel's manual has the
 * encodings in volume 2, chapter 2. BPF programs include this too. */
#pragma once

#include <linux/types.h>
#include <stdbool.h>

#define WALK_CODE_BYTES 64
#define WALK_STEPS_MAX 8
#define WALK_INLINE static inline __attribute__((always_inline))

/* Whoever begins a walk has filled in code, from the instruction pointer on. */
struct operand_walk {
	__u8 code[WALK_CODE_BYTES];
	__u64 general[16]; /* In the order of their encoding. */
	__u64 address;
	__u32 size;
	__u32 position;
	__u32 steps;
	__u32 stale; /* A bit for each general register that has been written. */

	/* What the last instruction loads, if found_size is not 0. */
	__u64 found_address;
	__u32 found_at;
	__u32 found_size;

	/* The instruction in hand. All of it is kept here, since the kernel's verifier would follow
	 * each combination of values in variables as a path of its own. */
	struct x86_opcode {
		__u32 map;    /* 0 for one byte, 1 for 0F, 2 for 0F 38. */
		__u32 prefix; /* 0 for none, 1 for 66, 2 for F3, 3 for F2. */
		__u32 opcode;
		__u32 rex; /* Its bits W, R, X and B, from whichever prefix has them. */
		__u32 vector_bytes;
		__u32 evex;
		__u32 broadcast;
		__u32 modrm;
		__u32 operand_bytes; /* In memory, if they are wanted. */
		__u32 immediate_bytes;
		__u32 writes; /* enum x86_writes */
		__u32 unknown_address;
		__u32 from_next; /* The address counts from the next instruction. */
	} is;
};

enum x86_writes { WRITES_UNKNOWN, WRITES_NO_GENERAL, WRITES_REG, WRITES_RM };
enum x86_rex { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

#define WALK volatile struct operand_walk

WALK_INLINE void operand_walk_begin(WALK *walk, const __u64 dwarf[16], __u64 address, __u32 size)
{
	const __u8 order[] = { 0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15 };

	for (int i = 0; i < 16; i++)
		walk->general[i] = dwarf[order[i]];
	walk->address = address;
	walk->size = size < WALK_CODE_BYTES ? size : WALK_CODE_BYTES;
	walk->position = walk->steps = walk->stale = 0;
}

/* Past the end it wraps, and the step then fails by its length. */
WALK_INLINE __u32 walk_byte(WALK *walk)
{
	return walk->code[walk->position++ % WALK_CODE_BYTES];
}

WALK_INLINE void walk_vex(WALK *walk, __u32 escape)
{
	__u32 first = walk_byte(walk), second = escape == 0xc5 ? first & 0x7f : walk_byte(walk);

	walk->is.rex = (~first >> 5 & (escape == 0xc5 ? REX_R : 7)) | (second >> 7) * REX_W;
	walk->is.map = escape == 0xc5 ? 1 : first & 0x1f;
	walk->is.prefix = second & 3;
	walk->is.vector_bytes = 16 << (second >> 2 & 1);
	if (escape == 0x62) {
		__u32 third = walk_byte(walk);

		walk->is.evex = true;
		walk->is.map = second & 4 ? first & 0xf : 0xf; /* APX has taken the fixed bits. */
		walk->is.vector_bytes = 16 << (third >> 5 & 3);
		walk->is.broadcast = third >> 4 & 1;
	}
	if (walk->is.map == 0)
		walk->is.map = 0xf;
	walk->is.opcode = walk_byte(walk);
}

WALK_INLINE void walk_opcode(WALK *walk)
{
	__u32 byte = walk_byte(walk);

	walk->is.map = walk->is.prefix = walk->is.rex = walk->is.evex = walk->is.broadcast = 0;
	walk->is.vector_bytes = 16;
	if (byte == 0xc4 || byte == 0xc5 || byte == 0x62) {
		walk_vex(walk, byte);
		return;
	}
	if (byte == 0x66 || byte == 0xf3 || byte == 0xf2) {
		walk->is.prefix = byte == 0x66 ? 1 : byte == 0xf3 ? 2 : 3;
		byte = walk_byte(walk);
	}
	if (byte >> 4 == 4) {
		walk->is.rex = byte & 0xf;
		byte = walk_byte(walk);
	}
	if (byte == 0x0f) {
		walk->is.map = 1;
		byte = walk_byte(walk);
	}
	walk->is.opcode = byte;
}

WALK_INLINE bool x86_is_arithmetic(__u32 opcode)
{
	return opcode == 0x51 || opcode == 0x58 || opcode == 0x59 || opcode == 0x5c ||
	       opcode == 0x5e;
}

WALK_INLINE bool x86_is_x87(__u32 opcode)
{
	return opcode >= 0xd8 && opcode <= 0xdf;
}

WALK_INLINE bool x86_is_fma(__u32 opcode)
{
	return opcode >= 0x96 && opcode <= 0xbf && (opcode & 0xf) >= 6;
}

WALK_INLINE void walk_map_0f(WALK *walk)
{
	__u32 opcode = walk->is.opcode, prefix = walk->is.prefix;

	if (opcode == 0x10 || opcode == 0x28 || x86_is_arithmetic(opcode)) {
		walk->is.operand_bytes = prefix >= 2	      ? 1U << prefix
					 : walk->is.broadcast ? 4U << prefix
							      : walk->is.vector_bytes;
		walk->is.writes = WRITES_NO_GENERAL;
	} else if (opcode == 0x12 || opcode == 0x14 || opcode == 0x15 || opcode == 0x16 ||
		   opcode == 0x18 || opcode == 0x1f || opcode == 0x2a || opcode == 0x6f ||
		   opcode == 0xef || (opcode >= 0x52 && opcode <= 0x5f)) {
		walk->is.writes = WRITES_NO_GENERAL; /* Shuffles, logic, conversions, hints. */
	} else if (opcode == 0xc2 || opcode == 0xc6) {
		walk->is.writes = WRITES_NO_GENERAL; /* Compare, shuffle. */
		walk->is.immediate_bytes = 1;
	}
}

WALK_INLINE void walk_map_0f38(WALK *walk)
{
	__u32 opcode = walk->is.opcode;
	bool scalar = (opcode & 9) == 9;

	if (walk->is.prefix != 1)
		return;
	if (opcode == 0x18 || opcode == 0x19) /* vbroadcastss, vbroadcastsd */
		walk->is.operand_bytes = 4 << (opcode & 1);
	else if (x86_is_fma(opcode))
		walk->is.operand_bytes = !scalar && !walk->is.broadcast ? walk->is.vector_bytes
					 : walk->is.rex & REX_W		? 8
									: 4;
	else
		return;
	walk->is.writes = WRITES_NO_GENERAL;
}

WALK_INLINE void walk_x87(WALK *walk)
{
	__u32 opcode = walk->is.opcode, operation = walk->is.modrm >> 3 & 7;

	if (walk->is.modrm >> 6 == 3) {
		walk->is.writes = opcode == 0xdf ? WRITES_UNKNOWN : WRITES_NO_GENERAL;
		return;
	}
	if (opcode == 0xd8 || (opcode == 0xd9 && operation == 0))
		walk->is.operand_bytes = 4;
	else if (opcode == 0xdc || (opcode == 0xdd && operation == 0))
		walk->is.operand_bytes = 8;
	else if (opcode == 0xdb && operation == 5)
		walk->is.operand_bytes = 10;
	else
		return;
	walk->is.writes = WRITES_NO_GENERAL;
}

/* The integer instructions that count a loop and work out its addresses. */
WALK_INLINE void walk_integer(WALK *walk)
{
	__u32 opcode = walk->is.opcode, operation = walk->is.modrm >> 3 & 7;

	if (walk->is.prefix != 0)
		return;
	if (opcode == 0x39 || opcode == 0x3b || opcode == 0x85) /* cmp, test */
		walk->is.writes = WRITES_NO_GENERAL;
	else if ((opcode < 0x38 && (opcode & 7) == 3) || opcode == 0x63 || opcode == 0x8b ||
		 opcode == 0x8d)
		walk->is.writes = WRITES_REG;
	else if ((opcode < 0x38 && (opcode & 7) == 1) || opcode == 0x89 || opcode == 0x81 ||
		 opcode == 0x83 || opcode == 0xc1 || (opcode == 0xff && operation <= 1))
		walk->is.writes = WRITES_RM;
	walk->is.immediate_bytes = opcode == 0x81 ? 4 : opcode == 0x83 || opcode == 0xc1;
}

/* Volatile keeps the compiler from dropping a bound that it can prove and the verifier cannot. */
WALK_INLINE __u64 walk_register(WALK *walk, volatile __u32 number)
{
	walk->is.unknown_address |= walk->stale >> number & 1;
	return walk->general[number % 16];
}

/* EVEX counts a short displacement in operands. */
WALK_INLINE void walk_displacement(WALK *walk, bool is_short)
{
	__u32 value = walk_byte(walk);

	if (is_short) {
		walk->found_address +=
			(__s8)value * (__s64)(walk->is.evex ? walk->is.operand_bytes : 1);
		return;
	}
	for (int shift = 8; shift < 32; shift += 8)
		value |= walk_byte(walk) << shift;
	walk->found_address += (__s32)value;
}

WALK_INLINE void walk_address(WALK *walk)
{
	__u32 mod = walk->is.modrm >> 6, base = walk->is.modrm & 7;

	walk->found_address = walk->is.unknown_address = 0;
	walk->is.from_next = mod == 0 && base == 5;
	if (base == 4) {
		__u32 sib = walk_byte(walk), index = (sib >> 3 & 7) | (walk->is.rex & REX_X) << 2;

		if (index != 4)
			walk->found_address = walk_register(walk, index) << (sib >> 6);
		base = sib & 7;
	}

	bool has_base = mod != 0 || base != 5;

	if (has_base)
		walk->found_address += walk_register(walk, base | (walk->is.rex & REX_B) << 3);
	if (mod != 0 || !has_base)
		walk_displacement(walk, mod == 1);
	if (walk->is.from_next)
		walk->found_address += walk->address + walk->position;
}

WALK_INLINE void walk_meaning(WALK *walk)
{
	walk->is.operand_bytes = walk->is.immediate_bytes = 0;
	walk->is.writes = WRITES_UNKNOWN;
	if (walk->is.map == 1)
		walk_map_0f(walk);
	else if (walk->is.map == 2)
		walk_map_0f38(walk);
	else if (walk->is.map == 0 && x86_is_x87(walk->is.opcode))
		walk_x87(walk);
	else if (walk->is.map == 0)
		walk_integer(walk);
}

/* Passes one instruction. Returns false once the walk is over. */
WALK_INLINE bool operand_walk_step(WALK *walk)
{
	walk->found_at = walk->position;
	walk->found_size = 0;
	walk_opcode(walk);
	walk->is.modrm = walk_byte(walk);
	walk_meaning(walk);

	bool in_memory = walk->is.modrm >> 6 != 3;

	if (walk->is.writes == WRITES_UNKNOWN || (in_memory && walk->is.writes == WRITES_RM))
		return false;
	if (in_memory) {
		walk_address(walk);
		if (!walk->is.unknown_address && walk->is.operand_bytes <= 64)
			walk->found_size = walk->is.operand_bytes;
	}
	if (walk->is.writes == WRITES_REG)
		walk->stale |= 1U << ((walk->is.modrm >> 3 & 7) | (walk->is.rex & REX_R) << 1);
	if (walk->is.writes == WRITES_RM)
		walk->stale |= 1U << ((walk->is.modrm & 7) | (walk->is.rex & REX_B) << 3);
	walk->position += walk->is.immediate_bytes;
	return walk->position <= walk->size && walk->steps++ < WALK_STEPS_MAX;
}
