/* The A64 encodings that use the vector unit: arithmetic one by one, and the rest by group.
 * A unit test compares the table with what binutils makes of random words. */
#pragma once

#include <vecmond/vocabulary.h>

/* Where an encoding keeps its width and element type. */
enum arm64_shape {
	SHAPE_NONE,
	SHAPE_128,
	SHAPE_SCALAR,
	SHAPE_NEON, /* Or its scalar form. */
	SHAPE_NEON_HALF,
	SHAPE_NEON_INDEXED,
	SHAPE_NEON_BF16, /* An F32 result from pairs of BF16. */
	SHAPE_SVE,
	SHAPE_SVE_INDEXED,
	SHAPE_SVE_BF16,
	SHAPE_MEMORY, /* A NEON or scalar load or store. */
};

/* Which register the low bits name as the destination. A group may claim more than it writes. */
enum arm64_writes {
	WRITES_VECTOR,
	WRITES_VECTORS, /* One to four, as in an SVE structure load. */
	WRITES_PREDICATE,
	WRITES_NEITHER,
};

struct arm64_encoding {
	uint32_t mask;
	uint32_t value;
	enum instruction_class class;
	enum arm64_shape shape;
	enum arm64_writes writes;
	/* Only arithmetic whose lanes are judged has these two. Each operand is a letter:
	 *   r  the result             d  the same register as a source   R  both at once
	 *   n  bits 5-9               m  bits 16-20                      a  bits 10-14
	 *   e  one indexed element    p  the governing predicate         i  a constant */
	char mnemonic[8];
	char operands[5];
};

/* Returns NULL for an instruction that does not use the vector unit. */
const struct arm64_encoding *arm64_encoding_find(uint32_t word);
