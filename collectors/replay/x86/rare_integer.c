/* Integer instructions that seldom stand in a hot loop. A flag that the manuals leave undefined
 * gets whatever is simplest, since no program may rely on it. */
#include "collectors/replay/x86/machine.h"

/* A longer string is not followed: what steers a program is copied in small structures. */
#define STRING_BYTES_MAX 256

static void set_carry(struct flags *flags, bool carry, uint8_t doubt)
{
	flags->bits = (flags->bits & ~FLAG_CARRY) | carry * FLAG_CARRY;
	flags->carry_doubt = doubt;
}

static struct value add_with_carry(struct flags *flags, const struct op *op, uint64_t a, uint64_t b,
				   uint8_t doubt)
{
	bool adds = op->kind == OP_ADD_CARRY;
	uint64_t carry = flags->bits & FLAG_CARRY;
	uint64_t result = adds ? a + b + carry : a - b - carry;
	unsigned bits = adds ? flags_of_sum(a, b, result, op->size)
			     : flags_of_difference(a, b, result, op->size);

	doubt |= flags->carry_doubt;
	flags_set(flags, bits | flags_of(result, op->size), doubt);
	return (struct value){ result, doubt };
}

static uint64_t rotate(struct flags *flags, const struct op *op, uint64_t a, uint64_t b,
		       uint8_t doubt)
{
	unsigned bits = 8 * op->size;
	unsigned count = b & (op->size == 8 ? 63 : 31);
	unsigned left = (op->kind == OP_ROTATE_LEFT ? count : -count) % bits;
	uint64_t result = left ? a << left | a >> (bits - left) : a;

	if (op->flags && count) {
		set_carry(flags, result >> (op->kind == OP_ROTATE_LEFT ? 0 : bits - 1) & 1, doubt);
		flags->bits &= ~FLAG_OVERFLOW;
		flags->bits |= ((a ^ result) >> (bits - 1) & 1) * FLAG_OVERFLOW;
	}
	if (op->flags) {
		flags->doubt |= doubt;
		flags->carry_doubt |= doubt;
	}
	return result;
}

static struct value double_shift(struct machine *machine, const struct op *op, uint64_t a,
				 uint64_t b, uint8_t doubt)
{
	struct value fill = machine_get(machine, op->c, op->size);
	unsigned bits = 8 * op->size;
	unsigned count = b % bits;

	doubt |= fill.doubt;
	fill.bits &= size_mask(op->size);
	if (count)
		a = op->kind == OP_DOUBLE_SHIFT_LEFT ? a << count | fill.bits >> (bits - count)
						     : a >> count | fill.bits << (bits - count);
	flags_set(&machine->flags, 0, DOUBT_UNKNOWN);
	return (struct value){ a, doubt };
}

static uint64_t wide_multiply(struct machine *machine, const struct op *op, uint64_t a, uint64_t b,
			      uint8_t doubt)
{
	bool is_signed = op->kind == OP_WIDE_MULTIPLY_SIGNED;
	__uint128_t product = is_signed ? (__uint128_t)((__int128_t)sign_extend(a, op->size) *
							sign_extend(b, op->size))
					: (__uint128_t)a * b;
	uint64_t high = (uint64_t)(product >> 8 * op->size) & size_mask(op->size);
	bool negative = is_signed && sign_extend(product, op->size) < 0;
	bool overflow = high != (negative ? size_mask(op->size) : 0);

	machine_put(machine, op->c, op->size, (struct value){ product, doubt });
	if (op->flags)
		flags_set(&machine->flags, overflow * (FLAG_CARRY | FLAG_OVERFLOW), doubt);
	return high;
}

static void divide(struct machine *machine, const struct op *op, struct value divisor)
{
	struct value low = machine_get(machine, PLACE_RAX, op->size);
	struct value high = machine_get(machine, PLACE_RDX, op->size);
	uint64_t mask = size_mask(op->size);
	uint8_t doubt = low.doubt | high.doubt | divisor.doubt;
	uint64_t quotient = 0;
	uint64_t remainder = 0;

	if (divisor.bits == 0) {
		doubt |= doubt & DOUBT_NO_VALUE ? 0 : DOUBT_UNKNOWN;
	} else if (op->kind == OP_DIVIDE) {
		__uint128_t dividend =
			(__uint128_t)(high.bits & mask) << 8 * op->size | (low.bits & mask);

		quotient = dividend / divisor.bits;
		remainder = dividend % divisor.bits;
	} else if (divisor.bits == mask) {
		quotient = -low.bits; /* Apart, because the least number over -1 would trap. */
	} else {
		__int128_t dividend =
			(__int128_t)((__uint128_t)sign_extend(high.bits, op->size) << 8 * op->size |
				     (low.bits & mask));

		quotient = dividend / sign_extend(divisor.bits, op->size);
		remainder = dividend % sign_extend(divisor.bits, op->size);
	}
	machine_put(machine, PLACE_RAX, op->size, (struct value){ quotient, doubt });
	machine_put(machine, PLACE_RDX, op->size, (struct value){ remainder, doubt });
}

static uint64_t change_bit(struct flags *flags, const struct op *op, uint64_t a, uint64_t b,
			   uint8_t doubt)
{
	uint64_t bit = UINT64_C(1) << b % (8 * op->size);

	set_carry(flags, a & bit, doubt);
	return op->kind == OP_BIT_SET ? a | bit : op->kind == OP_BIT_CLEAR ? a & ~bit : a ^ bit;
}

static uint64_t count_bits(struct flags *flags, const struct op *op, uint64_t b, uint8_t doubt)
{
	unsigned bits = 8 * op->size;
	unsigned count = op->kind == OP_COUNT_BITS	 ? (unsigned)__builtin_popcountll(b)
			 : b == 0			 ? bits
			 : op->kind == OP_TRAILING_ZEROS ? (unsigned)__builtin_ctzll(b)
							 : __builtin_clzll(b) - (64 - bits);

	flags_set(flags,
		  (count == 0) * FLAG_ZERO | (b == 0 && op->kind != OP_COUNT_BITS) * FLAG_CARRY,
		  doubt);
	return count;
}

/* With no bit set, the result stays as it was. */
static void scan_bits(struct machine *machine, const struct op *op, struct value b)
{
	flags_set(&machine->flags, b.bits ? 0 : FLAG_ZERO, b.doubt);
	if (b.bits) {
		b.bits = op->kind == OP_LOWEST_BIT ? __builtin_ctzll(b.bits)
						   : 63 - __builtin_clzll(b.bits);
		machine_put(machine, op->to, op->size, b);
	} else {
		machine->doubts[op->to][0] |= b.doubt;
		machine->doubts[op->to][1] |= b.doubt;
	}
}

/* The instructions of BMI1 and BMI2 that clear bits. */
static uint64_t mask_bits(struct flags *flags, const struct op *op, uint64_t a, uint64_t b,
			  uint8_t doubt)
{
	uint64_t result = ~a & b;
	bool carry = false;

	if (op->kind == OP_CLEAR_HIGH_BITS) {
		carry = (b & 0xff) >= 8U * op->size;
		result = carry ? a : a & ((UINT64_C(1) << (b & 0xff)) - 1);
	} else if (op->kind == OP_KEEP_LOWEST_BIT) {
		carry = b != 0;
		result = b & -b;
	} else if (op->kind != OP_AND_NOT) {
		carry = b == 0;
		result = op->kind == OP_CLEAR_LOWEST_BIT ? b & (b - 1) : b ^ (b - 1);
	}
	flags_set(flags, flags_of(result, op->size) | carry * FLAG_CARRY, doubt);
	return result;
}

static void compare_exchange(struct machine *machine, const struct op *op, struct value a,
			     struct value b)
{
	struct value expected = machine_get(machine, PLACE_RAX, op->size);
	bool equal = (expected.bits & size_mask(op->size)) == a.bits;
	uint8_t doubt = expected.doubt | a.doubt;

	flags_set(&machine->flags,
		  flags_of(expected.bits - a.bits, op->size) |
			  flags_of_difference(expected.bits, a.bits, expected.bits - a.bits,
					      op->size),
		  doubt);
	machine_put(machine, equal ? op->to : PLACE_RAX, op->size, equal ? b : a);
	for (int i = 0; i < 2; i++) {
		machine->doubts[op->to][i] |= doubt;
		machine->doubts[PLACE_RAX][i] |= doubt;
	}
}

static void leave(struct machine *machine)
{
	struct value frame = machine_get(machine, PLACE_RBP, 8);

	machine_put(machine, PLACE_RSP, 8, (struct value){ frame.bits + 8, frame.doubt });
	if (!(frame.doubt & DOUBT_NO_VALUE))
		machine_put(machine, PLACE_RBP, 8, memory_load(&machine->memory, frame.bits, 8));
}

static void write_string(struct machine *machine, const struct op *op, uint64_t size)
{
	struct value from = machine_get(machine, PLACE_RSI, 8);
	uint64_t to = machine->integers[PLACE_RDI];
	bool copies = op->kind == OP_COPY_STRING;

	if (size > STRING_BYTES_MAX || (copies && from.doubt & DOUBT_NO_VALUE)) {
		memory_forget_stack(&machine->memory, to, size, DOUBT_UNKNOWN);
		return;
	}
	for (uint64_t at = 0; at < size; at += op->size)
		memory_store(&machine->memory, to + at, op->size,
			     copies ? memory_load(&machine->memory, from.bits + at, op->size)
				    : machine_get(machine, PLACE_RAX, op->size));
}

static void advance(struct machine *machine, unsigned place, uint64_t size, uint8_t doubt)
{
	struct value pointer = machine_get(machine, place, 8);

	machine_put(machine, place, 8,
		    (struct value){ pointer.bits + size, pointer.doubt | doubt });
}

static void run_string(struct machine *machine, struct op *op)
{
	struct value count =
		op->repeats ? machine_get(machine, PLACE_RCX, 8) : (struct value){ 1, 0 };
	uint64_t size = count.doubt & DOUBT_NO_VALUE ? 0 : count.bits * op->size;

	if (!(machine->doubts[PLACE_RDI][1] & DOUBT_NO_VALUE))
		write_string(machine, op, size);
	advance(machine, PLACE_RDI, size, count.doubt);
	op->varying += size;
	if (op->kind == OP_COPY_STRING) {
		advance(machine, PLACE_RSI, size, count.doubt);
		op->varying += size;
	}
	if (op->repeats)
		machine_put(machine, PLACE_RCX, 8, (struct value){ 0, 0 });
}

void run_rare_integer(struct machine *machine, struct op *op, struct value a, struct value b)
{
	struct flags *flags = &machine->flags;
	struct value result = { .doubt = a.doubt | b.doubt };

	a.bits &= size_mask(op->size);
	b.bits &= size_mask(op->size);
	switch (op->kind) {
	case OP_ADD_CARRY:
	case OP_SUBTRACT_BORROW:
		result = add_with_carry(flags, op, a.bits, b.bits, result.doubt);
		break;
	case OP_ROTATE_LEFT:
	case OP_ROTATE_RIGHT:
		result.bits = rotate(flags, op, a.bits, b.bits, result.doubt);
		break;
	case OP_DOUBLE_SHIFT_LEFT:
	case OP_DOUBLE_SHIFT_RIGHT:
		result = double_shift(machine, op, a.bits, b.bits, result.doubt);
		break;
	case OP_WIDE_MULTIPLY:
	case OP_WIDE_MULTIPLY_SIGNED:
		result.bits = wide_multiply(machine, op, a.bits, b.bits, result.doubt);
		break;
	case OP_DIVIDE:
	case OP_DIVIDE_SIGNED:
		divide(machine, op, b);
		return;
	case OP_BIT_TEST ... OP_BIT_FLIP:
		result.bits = change_bit(flags, op, a.bits, b.bits, result.doubt);
		break;
	case OP_LOWEST_BIT:
	case OP_HIGHEST_BIT:
		scan_bits(machine, op, b);
		return;
	case OP_TRAILING_ZEROS ... OP_COUNT_BITS:
		result.bits = count_bits(flags, op, b.bits, result.doubt);
		break;
	case OP_AND_NOT:
	case OP_CLEAR_LOWEST_BIT ... OP_CLEAR_HIGH_BITS:
		result.bits = mask_bits(flags, op, a.bits, b.bits, result.doubt);
		break;
	case OP_SWAP_BYTES:
		result.bits = __builtin_bswap64(b.bits) >> (64 - 8 * op->size);
		break;
	case OP_EXCHANGE:
		machine_put(machine, op->b, op->size, a);
		result = b;
		break;
	case OP_EXCHANGE_ADD:
		machine_put(machine, op->b, op->size, a);
		result.bits = a.bits + b.bits;
		flags_set(flags,
			  flags_of(result.bits, op->size) |
				  flags_of_sum(a.bits, b.bits, result.bits, op->size),
			  result.doubt);
		break;
	case OP_COMPARE_EXCHANGE:
		compare_exchange(machine, op, a, b);
		return;
	case OP_LEAVE:
		leave(machine);
		return;
	default:
		run_string(machine, op);
		return;
	}
	machine_put(machine, op->to, op->size, result);
}
