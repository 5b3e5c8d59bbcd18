/* The registers of a replayed thread, and the interpreter that changes them. */
#pragma once

#include "collectors/replay/memory.h"
#include "collectors/replay/x86/op.h"

enum { FLAG_CARRY = 1, FLAG_ZERO = 2, FLAG_SIGN = 4, FLAG_OVERFLOW = 8, FLAG_PARITY = 16 };

struct flags {
	uint8_t bits;
	uint8_t doubt;
	uint8_t carry_doubt; /* Apart, because INC and DEC leave the carry. */
	/* The inputs and the result that gave them, shifted up so that bit 63 is their sign. */
	uint64_t terms[3];
};

struct vector {
	uint8_t bytes[VECTOR_BYTES];
	uint8_t doubts[VECTOR_BYTES];
};

struct machine {
	uint64_t integers[INTEGER_PLACES];
	/* Of the low byte, and of the whole: SETcc often goes to a register that holds rubbish. */
	uint8_t doubts[INTEGER_PLACES][2];
	struct flags flags;
	uint8_t address_doubt; /* Of the running op's last_address. */
	uint32_t pauses;
	uint32_t outside_passed;  /* See outside.h. */
	uint32_t skipped_vectors; /* These are DOUBT_SKIPPED, whatever their doubts say. */
	uint8_t masks_of_data;	  /* These come from comparing vectors. */
	struct value masks[MASK_REGISTERS];
	struct vector vectors[VECTOR_REGISTERS];
	struct memory memory;
};

/* Takes the sample's registers and stack. If it has no vectors, those of a later moment, which may
 * be NULL, are taken as probable: they hold the constants and masks of a loop that still runs. */
void machine_rewind(struct machine *machine, const struct replay_sample *sample,
		    const struct vector_registers *later);

/* A general register of a sample, by its place. */
uint64_t sample_general(const struct replay_sample *sample, unsigned place);

/* Does the action of each op, by their strides. */
void machine_run(struct machine *machine, struct op *op, const struct op *end);

/* Takes a set of vectors and masks, as in struct op. */
void machine_forget_vectors(struct machine *machine, uint64_t written, uint8_t doubt);

/* The parts of machine_run(). Each finds the address of its memory operand in last_address. */
void run_rare_integer(struct machine *machine, struct op *op, struct value a, struct value b);
void run_vector(struct machine *machine, struct op *op);
void run_without_values(struct machine *machine, struct op *op, uint8_t doubt);

static inline struct value machine_get(const struct machine *machine, unsigned place, unsigned size)
{
	return (struct value){ machine->integers[place], machine->doubts[place][size > 1] };
}

/* A result of 4 bytes clears the rest of its register, and a smaller one leaves it. */
static inline void machine_put(struct machine *machine, unsigned place, unsigned size,
			       struct value value)
{
	uint64_t mask = size_mask(size);

	machine->doubts[place][0] = value.doubt;
	if (size >= 4) {
		machine->integers[place] = value.bits & mask;
		machine->doubts[place][1] = value.doubt;
	} else {
		machine->integers[place] = (machine->integers[place] & ~mask) | (value.bits & mask);
		machine->doubts[place][1] |= value.doubt;
	}
}

static inline struct value machine_address(const struct machine *machine, const struct op *op)
{
	/* A gather's address is that of index 0. */
	unsigned index = op->index < INTEGER_PLACES ? op->index : PLACE_ZERO;

	return (struct value){
		op->displacement + machine->integers[op->segment] + machine->integers[op->base] +
			machine->integers[index] * op->scale,
		machine->doubts[op->segment][1] | machine->doubts[op->base][1] |
			machine->doubts[index][1],
	};
}

static inline void flags_set(struct flags *flags, unsigned bits, uint8_t doubt)
{
	flags->bits = bits;
	flags->doubt = flags->carry_doubt = doubt;
}

/* The zero, sign and parity flags of a result. */
static inline unsigned flags_of(uint64_t result, unsigned size)
{
	int64_t top = (int64_t)(result << (64 - 8 * size));

	return (top == 0) * FLAG_ZERO | (top < 0) * FLAG_SIGN |
	       !__builtin_parity(result & 0xff) * FLAG_PARITY;
}

/* The carry and overflow flags, which follow from the top bits of the inputs and the result. */
static inline unsigned flags_of_sum(uint64_t a, uint64_t b, uint64_t sum, unsigned size)
{
	unsigned top = 8 * size - 1;

	return (((a & b) | ((a | b) & ~sum)) >> top & 1) * FLAG_CARRY |
	       (((a ^ sum) & (b ^ sum)) >> top & 1) * FLAG_OVERFLOW;
}

static inline unsigned flags_of_difference(uint64_t a, uint64_t b, uint64_t difference,
					   unsigned size)
{
	return flags_of_sum(a, ~b, difference, size) ^ FLAG_CARRY;
}

static inline bool condition_uses_carry(unsigned condition)
{
	return condition / 2 == 1 || condition / 2 == 3;
}

static inline bool condition_uses_parity(unsigned condition)
{
	return condition / 2 == 5;
}

/* Whether a condition holds, by its number in Jcc, SETcc and CMOVcc. */
static inline struct value flags_test(const struct flags *flags, unsigned condition)
{
	/* Bit n of each says whether it holds when the flags' bits are n. */
	static const uint32_t holds[8] = {
		0xff00ff00, /* Overflow. */
		0xaaaaaaaa, /* Carry. */
		0xcccccccc, /* Zero. */
		0xeeeeeeee, /* Carry or zero. */
		0xf0f0f0f0, /* Sign. */
		0xffff0000, /* Parity. */
		0x0ff00ff0, /* Less: sign and overflow differ. */
		0xcffccffc, /* Less or zero. */
	};
	uint8_t doubt = condition / 2 == 1 ? 0 : flags->doubt;

	if (condition_uses_carry(condition))
		doubt |= flags->carry_doubt;
	return (struct value){ (holds[condition / 2] >> flags->bits ^ condition) & 1, doubt };
}
