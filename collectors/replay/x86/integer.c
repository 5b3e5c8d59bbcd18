/* The interpreter's inner loop, with the integer instructions that make up most of what it runs. */
#include "collectors/replay/x86/outside.h"

static inline void find_operand(struct machine *machine, struct op *op)
{
	struct value address = machine_address(machine, op);

	op->address_before = op->last_address;
	op->last_address = address.bits;
	machine->address_doubt = address.doubt;
}

/* Brings the memory operand, or the high byte, to PLACE_MEMORY. */
static inline void load_operand(struct machine *machine, const struct op *op)
{
	struct value value = { 0, machine->address_doubt };

	if (op->access & ACCESS_HIGH_BYTE) {
		value.bits = machine->integers[op->base] >> 8 & 0xff;
	} else if (op->access & ACCESS_LOADS && !(value.doubt & DOUBT_NO_VALUE)) {
		value = memory_load(&machine->memory, op->last_address, op->memory_size);
		value.doubt |= machine->address_doubt;
	}
	machine_put(machine, PLACE_MEMORY, 8, value);
}

static inline void store_operand(struct machine *machine, const struct op *op)
{
	struct value value = machine_get(machine, PLACE_MEMORY, 8);

	if (op->access & ACCESS_HIGH_BYTE) {
		machine->integers[op->base] &= ~UINT64_C(0xff00);
		machine->integers[op->base] |= (value.bits & 0xff) << 8;
		machine->doubts[op->base][1] |= value.doubt;
	} else if (!(machine->address_doubt & DOUBT_NO_VALUE)) {
		value.doubt |= machine->address_doubt;
		memory_store(&machine->memory, op->last_address, op->memory_size, value);
	}
}

ALWAYS_INLINE void set_flags(struct flags *flags, const struct op *op, unsigned size, uint64_t a,
			     uint64_t b, struct value result, unsigned carry_and_overflow)
{
	unsigned bits = flags_of(result.bits, size) | carry_and_overflow;
	unsigned unused = 64 - 8 * size;

	if (op->flags == FLAGS_SET)
		flags->carry_doubt = result.doubt;
	else
		bits = (bits & ~FLAG_CARRY) | (flags->bits & FLAG_CARRY);
	flags->bits = bits;
	flags->doubt = result.doubt;
	flags->terms[0] = a << unused;
	flags->terms[1] = b << unused;
	flags->terms[2] = result.bits << unused;
}

static inline uint64_t shift(struct flags *flags, const struct op *op, unsigned size, uint64_t a,
			     uint64_t b, uint8_t doubt)
{
	unsigned count = b & (size == 8 ? 63 : 31);
	unsigned top = 8 * size - 1;
	uint64_t all_but_last;
	uint64_t result;

	if (count == 0) {
		flags->doubt |= op->flags ? doubt : 0;
		flags->carry_doubt |= op->flags ? doubt : 0;
		return a;
	}
	if (op->kind == OP_SHIFT_LEFT) {
		all_but_last = a << (count - 1) >> top;
		result = a << count;
	} else if (op->kind == OP_SHIFT_RIGHT) {
		all_but_last = (a & size_mask(size)) >> (count - 1);
		result = all_but_last >> 1;
	} else {
		all_but_last = sign_extend(a, size) >> (count - 1);
		result = (int64_t)all_but_last >> 1;
	}
	if (op->flags_wanted)
		set_flags(flags, op, size, a, 0, (struct value){ result, doubt },
			  (all_but_last & 1) * FLAG_CARRY |
				  ((a ^ result) >> top & 1) * FLAG_OVERFLOW);
	return result;
}

static inline uint64_t multiply(struct flags *flags, const struct op *op, unsigned size, uint64_t a,
				uint64_t b, uint8_t doubt)
{
	int64_t product;
	bool overflow =
		__builtin_mul_overflow(sign_extend(a, size), sign_extend(b, size), &product) ||
		product != sign_extend(product, size);

	if (op->flags_wanted)
		flags_set(flags, overflow * (FLAG_CARRY | FLAG_OVERFLOW), doubt);
	return product;
}

static inline void push(struct machine *machine, struct value value)
{
	machine->integers[PLACE_RSP] -= 8;
	if (!(machine->doubts[PLACE_RSP][1] & DOUBT_NO_VALUE))
		memory_store(&machine->memory, machine->integers[PLACE_RSP], 8, value);
}

static inline struct value pop(struct machine *machine)
{
	struct value top = machine_get(machine, PLACE_RSP, 8);

	machine->integers[PLACE_RSP] += 8;
	return top.doubt & DOUBT_NO_VALUE ? top : memory_load(&machine->memory, top.bits, 8);
}

/* The sizes are the op's. The caller passes the common ones as constants, for speed. */
ALWAYS_INLINE void run_integer(struct machine *machine, struct op *op, unsigned size,
			       unsigned from_size)
{
	struct flags *flags = &machine->flags;
	struct value a = machine_get(machine, op->a, from_size);
	struct value b = machine_get(machine, op->b, from_size);
	struct value result = { .doubt = a.doubt | b.doubt };
	struct value holds;
	uint64_t y = b.bits + op->immediate;

	switch (op->action) {
	case OP_MOVE:
		result.bits = y & size_mask(from_size);
		break;
	case OP_SIGN_EXTEND:
		result.bits = sign_extend(y, from_size);
		break;
	case OP_ADDRESS:
		result = machine_address(machine, op);
		break;
	case OP_ADD:
		result.bits = a.bits + y;
		if (op->flags_wanted)
			set_flags(flags, op, size, a.bits, y, result,
				  flags_of_sum(a.bits, y, result.bits, size));
		break;
	case OP_SUBTRACT:
		result.bits = a.bits - y;
		if (op->flags_wanted)
			set_flags(flags, op, size, a.bits, y, result,
				  flags_of_difference(a.bits, y, result.bits, size));
		break;
	case OP_AND:
	case OP_OR:
	case OP_XOR:
		result.bits = op->action == OP_AND  ? a.bits & y
			      : op->action == OP_OR ? a.bits | y
						    : a.bits ^ y;
		if (op->flags_wanted)
			set_flags(flags, op, size, 0, 0, result, 0);
		break;
	case OP_MULTIPLY:
		result.bits = multiply(flags, op, size, a.bits, y, result.doubt);
		break;
	case OP_SHIFT_LEFT:
	case OP_SHIFT_RIGHT:
	case OP_SHIFT_SIGNED:
		result.bits = shift(flags, op, size, a.bits, y, result.doubt);
		break;
	case OP_SET_IF:
		result = flags_test(flags, op->operation);
		break;
	case OP_MOVE_IF:
		holds = flags_test(flags, op->operation);
		result = holds.bits ? b : a;
		result.doubt |= holds.doubt;
		break;
	case OP_PUSH:
		push(machine, (struct value){ y, b.doubt });
		return;
	case OP_POP:
		result = pop(machine);
		break;
	case OP_CALL:
		push(machine, (struct value){ op->immediate, 0 });
		result = b;
		break;
	default:
		run_rare_integer(machine, op, a, (struct value){ y, b.doubt });
		return;
	}
	machine_put(machine, op->to, size, result);
}

/* A mask that was made by comparing data switches nothing off here. Such code does the work of all
 * lanes and throws some away, and the CPU's own counters count it so. */
static inline void count_lanes_off(const struct machine *machine, struct op *op)
{
	struct value mask = machine->masks[op->write_mask];
	/* A bit of the mask stands for two BF16 lanes. */
	unsigned lanes_a_bit = op->element == ELEMENT_BF16 ? 2 : 1;
	uint64_t off = ~mask.bits & ((UINT64_C(1) << op->lanes / lanes_a_bit) - 1);

	if (mask.doubt & DOUBT_NO_VALUE || machine->masks_of_data >> op->write_mask & 1)
		off = 0;
	op->last_lanes_off = __builtin_popcountll(off) * lanes_a_bit;
	op->varying += op->last_lanes_off;
}

static void run_other(struct machine *machine, struct op *op)
{
	if (op->write_mask && op->lanes)
		count_lanes_off(machine, op);
	if (op->vectors_written >> VECTOR_REGISTERS && op->kind != OP_MASK)
		machine->masks_of_data |= op->vectors_written >> VECTOR_REGISTERS;

	if (op->action >= OP_MASK)
		run_vector(machine, op);
	else if (op->action == OP_PAUSE)
		machine->pauses++;
	else if (op->action == OP_READ_COUNTER)
		run_without_values(machine, op, outside_read_counter(machine));
	else if (op->action != OP_NOTHING)
		run_without_values(machine, op,
				   op->action == OP_SKIPPED ? DOUBT_SKIPPED : DOUBT_UNKNOWN);
}

void machine_run(struct machine *restrict machine, struct op *restrict op, const struct op *end)
{
	for (; op < end; op += op->stride) {
		if (op->access)
			find_operand(machine, op);
		if (op->action < OP_MOVE || op->action >= OP_MASK) {
			run_other(machine, op);
			continue;
		}
		if (op->access)
			load_operand(machine, op);
		if (op->size == 8 && op->from_size == 8)
			run_integer(machine, op, 8, 8);
		else if (op->size == 4 && op->from_size == 4)
			run_integer(machine, op, 4, 4);
		else
			run_integer(machine, op, op->size, op->from_size);
		if (op->access & ACCESS_STORES)
			store_operand(machine, op);
	}
}
