/* An x86-64 instruction in the form that replay interprets: to = operation(a, b, c). */
#pragma once

#include <vecmond/replay.h>

#define GAPS (REPLAY_SAMPLES - 1)

/* Where an operand is. The general registers come first, in the order of their encoding. */
enum place {
	PLACE_RAX,
	PLACE_RCX,
	PLACE_RDX,
	PLACE_RBX,
	PLACE_RSP,
	PLACE_RBP,
	PLACE_RSI,
	PLACE_RDI,
	GENERAL_COUNT = 16,
	PLACE_ZERO = GENERAL_COUNT, /* Reads as 0. It stands for any operand that is missing. */
	PLACE_PROBABLY_ZERO,
	PLACE_FS,
	PLACE_GS,
	PLACE_MEMORY,  /* Holds the memory operand, or AH to DH, during an instruction. */
	PLACE_NOWHERE, /* Takes the result of a comparison. */
	PLACE_TARGET,  /* Where a return, or a jump through a pointer, leads. */
	INTEGER_PLACES,
	PLACE_VECTOR = 32,
	PLACE_MASK = 64,
};

#define VECTOR_REGISTERS 32
#define VECTOR_BYTES 64
#define MASK_REGISTERS 8

enum op_kind {
	OP_NOTHING,
	OP_UNKNOWN, /* Whatever it writes has no value. */
	OP_SKIPPED, /* Only as an action: a vector instruction whose result is not worked out. */
	OP_PAUSE,
	OP_READ_COUNTER,

	/* Integers, in integer.c. */
	OP_MOVE,
	OP_SIGN_EXTEND,
	OP_ADDRESS,
	OP_ADD,
	OP_SUBTRACT,
	OP_AND,
	OP_OR,
	OP_XOR,
	OP_MULTIPLY,
	OP_SHIFT_LEFT,
	OP_SHIFT_RIGHT,
	OP_SHIFT_SIGNED,
	OP_SET_IF,
	OP_MOVE_IF,
	OP_PUSH,
	OP_POP,
	OP_CALL,

	/* Rarer ones, in rare_integer.c. */
	OP_ADD_CARRY,
	OP_SUBTRACT_BORROW,
	OP_AND_NOT,
	OP_ROTATE_LEFT,
	OP_ROTATE_RIGHT,
	OP_DOUBLE_SHIFT_LEFT,
	OP_DOUBLE_SHIFT_RIGHT,
	OP_WIDE_MULTIPLY,
	OP_WIDE_MULTIPLY_SIGNED,
	OP_DIVIDE,
	OP_DIVIDE_SIGNED,
	OP_BIT_TEST,
	OP_BIT_SET,
	OP_BIT_CLEAR,
	OP_BIT_FLIP,
	OP_LOWEST_BIT,
	OP_HIGHEST_BIT,
	OP_TRAILING_ZEROS,
	OP_LEADING_ZEROS,
	OP_COUNT_BITS,
	OP_CLEAR_LOWEST_BIT,
	OP_KEEP_LOWEST_BIT,
	OP_MASK_TO_LOWEST_BIT,
	OP_CLEAR_HIGH_BITS,
	OP_SWAP_BYTES,
	OP_EXCHANGE,
	OP_EXCHANGE_ADD,
	OP_COMPARE_EXCHANGE,
	OP_LEAVE,
	OP_COPY_STRING,
	OP_FILL_STRING,

	/* Vectors and masks, in vector.c. The op's operation says more. */
	OP_MASK,
	OP_LANES,
	OP_SHUFFLE,
	OP_COMPARE_FLOATS,
	OP_TEST_BITS,
	OP_GATHER,
	OP_ZERO_UPPER,
};

/* For OP_LANES: what makes a lane of the result from the same lane of a, b and c. */
enum lane_operation {
	LANE_COPY,
	LANE_SIGN_EXTEND,
	LANE_AND,
	LANE_AND_NOT,
	LANE_OR,
	LANE_XOR,
	LANE_TRUTH_TABLE,
	LANE_ADD,
	LANE_SUBTRACT,
	LANE_MULTIPLY,
	LANE_MULTIPLY_HALVES,
	LANE_MIN,
	LANE_MAX,
	LANE_MIN_UNSIGNED,
	LANE_MAX_UNSIGNED,
	LANE_ABSOLUTE,
	LANE_EQUAL,
	LANE_GREATER,
	LANE_COMPARE,
	LANE_COMPARE_UNSIGNED,
	LANE_ANY_COMMON_BIT,
	LANE_NO_COMMON_BIT,
	LANE_SHIFT_LEFT,
	LANE_SHIFT_RIGHT,
	LANE_SHIFT_SIGNED,
	LANE_SELECT,
	LANE_INT_TO_FLOAT,

	/* From here on, the inputs are floats. */
	LANE_FLOAT_ADD,
	LANE_FLOAT_SUBTRACT,
	LANE_FLOAT_MULTIPLY,
	LANE_FLOAT_DIVIDE,
	LANE_FLOAT_ROOT,
	LANE_FMADD,
	LANE_FMSUB,
	LANE_FNMADD,
	LANE_FNMSUB,
	LANE_FLOAT_RECIPROCAL,
	LANE_FLOAT_RECIPROCAL_ROOT,
	LANE_FLOAT_ROUND,
	LANE_FLOAT_TO_FLOAT,
	LANE_FLOAT_MIN,
	LANE_FLOAT_MAX,
	LANE_FLOAT_COMPARE,
	LANE_FLOAT_TO_INT,
	LANE_FLOAT_TRUNCATE,
};

/* For OP_SHUFFLE: which lane of a or b goes to each lane of the result. */
enum shuffle_operation {
	SHUFFLE_BROADCAST,
	SHUFFLE_EVEN_TWICE,
	SHUFFLE_ODD_TWICE,
	SHUFFLE_UNPACK_LOW,
	SHUFFLE_UNPACK_HIGH,
	SHUFFLE_HIGH_TO_LOW,
	SHUFFLE_PICK_FROM_BOTH,
	SHUFFLE_PICK,
	SHUFFLE_PICK_ACROSS,
	SHUFFLE_PICK_HALVES,
	SHUFFLE_BY_INDEX,
	SHUFFLE_BYTES_BY_INDEX,
	SHUFFLE_BLEND,
	SHUFFLE_INSERT,
	SHUFFLE_INSERT_FLOAT,
	SHUFFLE_EXTRACT,
	SHUFFLE_ALIGN_BYTES,
	SHUFFLE_ALIGN,
	SHUFFLE_BYTES_LEFT,
	SHUFFLE_BYTES_RIGHT,
};

/* For OP_MASK. Logic uses the lane operations, and these follow them. */
enum mask_operation {
	MASK_NOT = LANE_FLOAT_TRUNCATE + 1,
	MASK_XNOR,
	MASK_JOIN,
	MASK_OR_TEST,
	MASK_TEST,
};

enum {
	ACCESS_LOADS = 1,
	ACCESS_STORES = 2,
	ACCESS_HIGH_BYTE = 4, /* PLACE_MEMORY stands for bits 8 to 15 of the base register. */
	ACCESS_BY_LANE = 8,   /* A gather or scatter: the index is a vector. */
};

enum flag_effect { FLAGS_KEPT, FLAGS_SET, FLAGS_SET_BUT_CARRY };

struct op {
	int64_t immediate; /* An integer op adds it to b. */
	int64_t displacement;
	uint64_t last_address;	 /* Of its memory operand, when it last ran, */
	uint64_t address_before; /* and the time before. */

	/* Registers, as bits. The vector sets have the masks above the 32 vectors. */
	uint64_t vectors_read;
	uint64_t vectors_written;
	uint16_t generals_read; /* Without those that only form its address. */
	uint16_t generals_written;

	uint8_t kind;	/* enum op_kind */
	uint8_t action; /* What is done for it: its kind, OP_SKIPPED or OP_NOTHING. */
	uint8_t stride; /* How far on the next op is that has to be visited. */
	uint8_t length;
	uint8_t operation; /* Or the condition, as it is encoded. */
	uint8_t to, a, b, c;
	uint8_t size;	   /* In bytes: of an integer result, or of a lane of a vector result. */
	uint8_t from_size; /* The same of the inputs. */
	uint8_t flags;	   /* enum flag_effect */

	bool flags_wanted; /* It sets flags that may be read. */

	uint8_t access;
	uint8_t segment, base, index, scale;
	uint8_t address_course; /* enum course, in the loop that was last analysed. */
	uint16_t memory_size;

	uint8_t width;	    /* Of its vectors, in bytes. */
	uint8_t upper;	    /* The place whose other lanes a scalar result takes. */
	uint8_t write_mask; /* 1 to 7, or 0 for none. */
	bool reads_flags : 1;
	bool repeats : 1;
	bool scalar : 1;
	bool keeps_upper : 1; /* SSE leaves a register's bytes from 16 on, and AVX clears them. */
	bool zeroes_masked : 1;
	bool broadcasts : 1;
	bool to_bits : 1; /* The result is the top bit of each lane. */
	bool counts_by_immediate : 1;
	bool inexact : 1; /* It has a rounding mode of its own. */
	bool is_vector : 1;

	/* What one run of it counts for. */
	uint8_t class;
	uint8_t element;
	uint8_t lanes;
	uint8_t last_lanes_off; /* How many its mask switched off, when it last ran. */
	uint16_t bytes;
	/* Summed over its runs: lanes that were switched off, or the bytes of repeated strings. */
	uint32_t varying;
	uint32_t varying_kept[GAPS]; /* The same at the best match. */
};

static inline bool is_vector_place(unsigned place)
{
	return place >= PLACE_VECTOR && place < PLACE_MASK;
}

/* A vector's or mask's bit in vectors_read and vectors_written. 0 for any other place. */
static inline uint64_t vector_bit(unsigned place)
{
	return place >= PLACE_VECTOR ? UINT64_C(1) << (place - PLACE_VECTOR) : 0;
}

/* The general registers that form its address, as bits. A gather's index is none of them. */
static inline unsigned op_address_generals(const struct op *op)
{
	return (op->base < GENERAL_COUNT ? 1U << op->base : 0) |
	       (op->index < GENERAL_COUNT ? 1U << op->index : 0);
}

static inline bool op_uses_memory(const struct op *op)
{
	return op->access && !(op->access & ACCESS_HIGH_BYTE);
}
