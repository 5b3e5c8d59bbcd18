/* What is known of a thread's registers at one point of its call stack, and where its code is. */
#pragma once

#include "daemon/symbolizer/protocol.h"

#include <vecmond/capture.h>

#include <string.h>

enum { X86_RBP = 6, X86_RSP = 7, ARM64_FP = 29, ARM64_LR = 30, ARM64_SP = 31 };

struct word {
	uint64_t value;
	bool known;
};

#define UNKNOWN_WORD ((struct word){ 0, false })

static inline struct word word_plus(struct word word, int64_t number)
{
	return (struct word){ word.value + (uint64_t)number, word.known };
}

/* arm64 can sign a return address, in its upper bits. */
static inline uint64_t without_signature(uint64_t address)
{
	return address & ((UINT64_C(1) << 48) - 1);
}

struct machine {
	uint64_t address;			 /* Of the next instruction. */
	struct word registers[UNWIND_REGISTERS]; /* By DWARF's numbers. */
};

/* Only what was copied is known. */
static inline struct word stack_word(const struct captured_stack *stack, struct word address)
{
	uint64_t at = address.value - stack->start, value;

	if (!address.known || at >= stack->size || stack->size - at < sizeof(value))
		return UNKNOWN_WORD;
	memcpy(&value, stack->bytes + at, sizeof(value));
	return (struct word){ le64toh(value), true };
}

/* A process's code. All of it may be anything. */
struct code_source {
	bool (*holds)(void *context, uint64_t address);
	/* Returns how many bytes could be read. */
	size_t (*read)(void *context, uint64_t address, void *target, size_t size);
	/* NULL if there is none. It lasts until the next call. */
	const struct unwind_rule *(*rule_at)(void *context, uint64_t address);
	void *context;
};

/* One stack that is being unwound. */
struct unwinding {
	enum isa isa;
	const struct captured_stack *stack;
	const struct code_source *code;
	int effort_left; /* In instructions followed, or the like. */
};
