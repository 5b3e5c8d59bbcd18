/* Turns a capture into an observation: classes and counts, and no register value. Pure.
 *
 * An interrupt lands after the slow instruction, so time is charged to the one before the
 * instruction pointer. Lanes are judged in a window of that instruction and those that follow up to
 * a branch, and only in the type, width and mask of floating-point arithmetic that uses them.
 * Each `at` is the start of an instruction, in bytes from the instruction pointer. */
#pragma once

#include <vecmond/capture.h>
#include <vecmond/vocabulary.h>

struct lane_hits {
	uint16_t lanes;	      /* 0 if there was no hit. */
	enum element element; /* Of the first instruction that had one. */
	int16_t at;
};

/* What a NaN's bits say of where it came from. Arithmetic hands them on unchanged. */
enum nan_origin {
	/* The sign and no payload: what x86 gives for an invalid operation. Or NAN, negated. */
	NAN_INVALID,
	/* Neither: what programs write for a missing value. On arm64, invalid operations too. */
	NAN_PLAIN,
	NAN_TAGGED, /* A payload, which no arithmetic invents: R's NA, or a fill pattern. */
	NAN_ORIGIN_COUNT
};

/* What the window's arithmetic does with NaN and Inf. The first three need every operand and the
 * result of the charged instruction, so they are rare, but they are proof. */
enum lane_event {
	EVENT_NAN_MADE = 1 << 0,	 /* From operands that are not NaN. */
	EVENT_OVERFLOW = 1 << 1,	 /* Inf from finite operands, ... */
	EVENT_DIVISION_BY_ZERO = 1 << 2, /* ... unless it is by this. */
	EVENT_NAN_FED_BACK = 1 << 3,	 /* The result replaces an operand that holds it. */
	EVENT_INF_FED_BACK = 1 << 4,
	EVENT_INF_SCALED = 1 << 5, /* It is multiplied or divided. Masks are mostly added. */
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
	uint16_t nan_origins[NAN_ORIGIN_COUNT]; /* They add up to nan.lanes. */
	uint16_t negative_inf;			/* Of inf.lanes. */
	unsigned events;			/* enum lane_event */
	/* Only where they can cost time: in a multiply, divide or FMA at the charged instruction,
	 * and not where the thread's mode flushes them. */
	struct lane_hits denormal;

	bool dirty_upper; /* x86: legacy SSE runs at dirty_at while upper halves are in use. */
	int16_t dirty_at;
	bool dirties_upper; /* x86: the charged instruction writes YMM0-15 or ZMM0-15. */

	bool has_mode;
	unsigned mode;	    /* enum fp_mode_flag */
	uint32_t control;   /* The control bits of MXCSR or FPCR, as the manual writes them. */
	bool overflowed;    /* The sticky flag for overflow or division by zero is set. */
	bool overflow_flag; /* The one for overflow is, which log(0) leaves alone. */
	bool invalid_flag;  /* The one for an invalid operation is. A quiet NaN leaves it alone. */
};

void inspect(const struct capture *capture, struct observation *ret);

/* Writes the instruction at `at` in assembly syntax, with no absolute address or wide immediate. */
void inspect_format(const struct capture *capture, int at, char *buffer, size_t size);

/* How many times slower this CPU runs a tight loop with the fault. 0 where it does not apply. */
struct penalties {
	double denormal;
	double dirty_upper;
};

/* Not pure: runs test loops for a few milliseconds. */
struct penalties penalties_measure(void);
