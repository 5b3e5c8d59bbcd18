/* Turns a capture into an observation: classes and counts, and no register value. Pure.
 *
 * An interrupt lands after the slow instruction, so time is charged to the one before the
 * instruction pointer. Lanes are judged in a window of that instruction and those that follow up to
 * a branch, and only in the type, width and mask of floating-point arithmetic that uses them.
 * Each `at` is the start of an instruction, in bytes from the instruction pointer. */
#pragma once

#include <vecmond/capture.h>
#include <vecmond/vocabulary.h>

/* What is true of at least one NaN lane, or one Inf lane, in a window. An operation is one of its
 * arithmetic instructions. */
enum lane_trait {
	TRAIT_FED = 1 << 0,	   /* It is a source of an operation, and not only a result. */
	TRAIT_MULTIPLIED = 1 << 1, /* That operation is a multiply, a divide or an FMA. */
	/* Arithmetic hands on a NaN's sign and payload. x86 gives an invalid operation the sign and
	 * no payload, and programs write other bits for a missing value. arm64 has no such tell. */
	TRAIT_GENERATED = 1 << 2,
	TRAIT_MARKED = 1 << 3,	   /* Any other NaN. */
	TRAIT_POSITIVE = 1 << 4,   /* +Inf. */
	TRAIT_FIRST_LANE = 1 << 5, /* It is lane 0, which is never padding. */
	TRAIT_PARTIAL = 1 << 6,	   /* Another lane of its operation gives an ordinary number. */

	/* Where it comes from and where it goes. Only x86 shows all of these. */
	TRAIT_LOADED = 1 << 7,	/* The operation takes it from memory. */
	TRAIT_STORED = 1 << 8,	/* What is computed from it goes to memory, ... */
	TRAIT_CARRIED = 1 << 9, /* ... or into the loop's next pass, in a register or in place, */
	TRAIT_CHOSEN = 1 << 10, /* ... or into a blend or a comparison, which can drop it. */
	/* Its loop makes each stored result from several loads, as a stencil does: it spreads. */
	TRAIT_MIXED = 1 << 11,
};

/* Memory is divided into blocks of two sizes, for small arrays and for large ones. */
enum block_size { BLOCK_4_KIB, BLOCK_512_KIB, BLOCK_SIZE_COUNT };

/* Where the window's arithmetic reads from memory. */
struct data_block {
	uint16_t ids[BLOCK_SIZE_COUNT]; /* Hashes of the blocks' addresses. */
	bool nan;			/* What was read has one. */
	bool inf;
};

struct lane_hits {
	uint16_t lanes;	      /* 0 if there was no hit. */
	enum element element; /* Of the first instruction that had one. */
	int16_t at;
	uint16_t results; /* For NaN and Inf: how many of the observation's results they reach. */
	unsigned traits;  /* For NaN and Inf: enum lane_trait. */
};

/* How a thread's floating-point mode departs from the default, which is 0. */
enum fp_mode_flag {
	FP_MODE_FLUSH_TO_ZERO = 1 << 0,
	FP_MODE_DENORMALS_ARE_ZERO = 1 << 1,
	FP_MODE_ROUND_DOWN = 1 << 2,
	FP_MODE_ROUND_UP = 1 << 3,
	FP_MODE_ROUND_TO_ZERO = 1 << 4,
	FP_MODE_TRAPS = 1 << 5, /* An exception is unmasked. */
	FP_MODE_DEFAULT_NAN = 1 << 6,
};

struct observation {
	enum instruction_class class; /* CLASS_UNOBSERVED if the code could not be decoded. */
	enum width width;
	int16_t at;

	uint16_t lanes; /* Checked in the window. The sample is eligible if there are any. */
	struct lane_hits nan;
	struct lane_hits inf;
	uint16_t results; /* The lanes of all operations that have an operand in sight. */
	bool finite;	  /* One of them is known to be an ordinary number, and not 0. */
	/* Only where they can cost time: in a multiply, divide or FMA at the charged instruction,
	 * and not where the thread's mode flushes them. */
	struct lane_hits denormal;

	uint8_t block_count;
	struct data_block blocks[MEMORY_OPERANDS_MAX];

	bool makes_nan;		/* A division or a root in the window turns numbers into a NaN. */
	bool makes_inf;		/* A division in it is by zero. */
	bool in_matrix_product; /* It has multiply-adds into several separate sums. */
	bool tests_for_nan;	/* An instruction in the window asks whether a value is a NaN. */
	/* There is arithmetic in the window, or in the short loop that the window ends. */
	bool near_arithmetic;

	/* Hints from registers whose type is unknown. They prove nothing. */
	bool resting_nan; /* Some register begins with a NaN that has no payload. */
	/* One that the window uses holds the NaN of a missing value beside a normal number. */
	bool missing_value;

	bool dirty_upper; /* x86: legacy SSE runs at dirty_at while upper halves are in use. */
	int16_t dirty_at;
	bool dirties_upper; /* x86: the charged instruction writes YMM0-15 or ZMM0-15. */

	bool has_mode;
	unsigned mode;	  /* enum fp_mode_flag */
	uint32_t control; /* The control bits of MXCSR or FPCR, as the manual writes them. */
	bool overflowed;  /* The sticky flag for overflow or division by zero is set. */
};

void inspect(const struct capture *capture, struct observation *ret);

#define NAN_MARK_BITS 18
#define NAN_MARKS_MAX 8

/* The part of a NaN's payload that survives conversion between float and double: bits 0 to 17 of
 * the one, and 29 to 46 of the other. Being register contents, it must stay in the collector. */
struct nan_marks {
	size_t count;
	struct nan_mark {
		uint32_t mark; /* 0 also for a type that is too narrow for one. */
		unsigned lanes;
	} each[NAN_MARKS_MAX];
};

/* Lists the first few distinct marks among the NaN lanes that inspect() counts. */
void inspect_marks(const struct capture *capture, struct nan_marks *ret);

/* Writes the instruction at `at` in assembly syntax, with no absolute address or wide immediate. */
void inspect_format(const struct capture *capture, int at, char *buffer, size_t size);

/* How many times slower this CPU runs a tight loop with the fault. 0 where it does not apply. */
struct penalties {
	double denormal;
	double dirty_upper;
};

/* Not pure: runs test loops for a few milliseconds. */
struct penalties penalties_measure(void);
