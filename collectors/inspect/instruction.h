/* One decoded instruction, in terms that hold for every architecture, and the decoders that
 * produce it. Positions are in bytes from the instruction pointer. */
#pragma once

#include <vecmond/inspect.h>

#define INSTRUCTION_SOURCES_MAX 3

/* Operands are numbered: the vector registers, x87's stack from its top, and the one in memory. */
#define VECTOR_X87 CAPTURE_VECTORS
#define VECTOR_MEMORY (VECTOR_X87 + CAPTURE_X87)
#define VECTOR_COUNT (VECTOR_MEMORY + 1)

/* Consecutive lanes of one operand. */
struct lanes {
	enum element element; /* ELEMENT_NONE if there are none. */
	uint8_t vector;
	uint8_t first_byte;
	uint8_t size; /* In bytes. */
};

struct instruction {
	uint8_t length;
	enum instruction_class class;
	enum width width;
	bool ends_window;	  /* What follows may not run next, or not with these registers. */
	uint64_t vectors_written; /* A bit a register, whether it is written in full or in part. */
	uint16_t masks_written;

	/* What becomes of the values that it reads. arm64's decoder leaves these unset. */
	uint64_t vectors_read;
	bool stores;	    /* It writes them to memory. */
	bool chooses;	    /* It is a blend, a comparison, a minimum or the like. */
	bool tests_for_nan; /* It is a comparison that only a NaN can win or lose. */
	/* Tells apart the registers that address its operand in memory. 0 if it has none, or if
	 * that is a slot on the stack, which compilers use as one more register. */
	uint16_t pointer;

	/* Set only for arithmetic whose operands are known to be floating-point numbers. */
	struct lanes result;
	struct lanes sources[INSTRUCTION_SOURCES_MAX];
	uint8_t mask;		/* The register that selects its active lanes, ... */
	uint8_t bytes_per_bit;	/* ... and how much a bit of it governs; 0 without a mask. */
	bool ignores_denormals; /* It takes no longer for them, whatever the mode. */

	bool broadcasts; /* Its operand in memory is one element, for every lane. */

	/* Set for a load or move that leaves the lanes as they are, in the register copy_to. */
	struct lanes copied;
	uint8_t copy_to;

	/* What x87 does to its stack, once it has a result. A push copies to the new top. */
	bool pushes;
	uint8_t pops;
	uint8_t exchanged; /* The register that changes places with the top, or 0. */

	bool legacy_sse;
	bool dirties_upper;
};

/* The little that following the flow of control needs, which is cheaper to decode. */
struct step {
	uint8_t length;
	bool falls_through; /* The instruction after it can be the next to run. */
	bool has_target;
	int64_t target;
};

/* The functions that take a position return false if no valid instruction starts there. */
struct decoder {
	uint8_t alignment; /* Instructions start at multiples of this. */
	uint8_t run_up;	   /* Bytes that decoding needs to fall into step with the real code. */
	bool (*step)(const struct capture *capture, int at, struct step *ret);
	bool (*decode)(const struct capture *capture, int at, struct instruction *ret);
	bool (*format)(const struct capture *capture, int at, char *buffer, size_t size);
	/* Sets the observation's mode, control and overflowed. */
	void (*read_mode)(const struct vector_registers *registers,
			  struct observation *observation);
};

extern const struct decoder arm64_decoder;
extern const struct decoder x86_decoder;

/* Returns how many bytes of code were captured from `at` on, and sets *ret if there are any. */
static inline size_t code_at(const struct capture *capture, int at, const uint8_t **ret)
{
	int end = MIN(capture->code.after, CAPTURE_CODE_AFTER);

	if (at < -MIN(capture->code.before, CAPTURE_CODE_BEFORE) || at >= end)
		return 0;
	*ret = capture->code.bytes + CAPTURE_CODE_BEFORE + at;
	return (size_t)(end - at);
}

static inline unsigned element_size(enum element element)
{
	if (element == ELEMENT_F80)
		return CAPTURE_X87_BYTES;
	return element == ELEMENT_F64 ? 8 : element == ELEMENT_F32 ? 4 : 2;
}

/* The narrowest width that holds a vector of this size. */
static inline enum width width_of_bytes(unsigned bytes)
{
	enum width width = WIDTH_64;

	for (unsigned held = 8; held < bytes && width < WIDTH_2048; held *= 2)
		width++;
	return width;
}
