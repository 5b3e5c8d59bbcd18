/* Runs vector and mask instructions: fetches their operands, and applies their write masks. This is
 * done only for those whose results steer the program. */
#include "collectors/replay/x86/lanes.h"

#include <math.h>

#define XMM_BYTES 16

static const struct vector zero_vector;

/* These may touch up to 7 bytes beyond the lane, which is why a lane of doubts is read from its
 * end: it stays within the structure. */
static inline struct value lane_get(const struct vector *vector, unsigned lane, unsigned size)
{
	const uint8_t *start = (const uint8_t *)vector + lane * size;
	uint64_t doubts = read_word(start + VECTOR_BYTES + size - 8) >> (64 - 8 * size);

	return (struct value){ read_word(start) & size_mask(size), doubts_fold(doubts) };
}

static inline void copy_lane(uint8_t *to, uint64_t bits, unsigned size)
{
	if (size == 8)
		memcpy(to, &bits, 8);
	else if (size == 4)
		memcpy(to, &bits, 4);
	else
		memcpy(to, &bits, size == 2 ? 2 : 1);
}

static inline void lane_put(struct vector *vector, unsigned lane, unsigned size, struct value value)
{
	copy_lane(vector->bytes + lane * size, value.bits, size);
	copy_lane(vector->doubts + lane * size, doubt_spread(value.doubt), size);
}

static inline struct vector *vector_at(struct machine *machine, unsigned place)
{
	struct vector *vector = &machine->vectors[place - PLACE_VECTOR];

	if (machine->skipped_vectors & vector_bit(place)) {
		machine->skipped_vectors &= ~vector_bit(place);
		memset(vector->doubts, DOUBT_SKIPPED, VECTOR_BYTES);
	}
	return vector;
}

/* The low lane of any place. */
ALWAYS_INLINE struct value scalar_get(struct machine *machine, const struct op *op, unsigned place,
				      unsigned size)
{
	struct value value = { 0, machine->address_doubt };

	if (is_vector_place(place))
		return lane_get(vector_at(machine, place), 0, size);
	if (place >= PLACE_MASK) {
		value = machine->masks[place - PLACE_MASK];
	} else if (place != PLACE_MEMORY) {
		value = machine_get(machine, place, size);
	} else if (!(value.doubt & DOUBT_NO_VALUE)) {
		value = memory_load(&machine->memory, op->last_address, size);
		value.doubt |= machine->address_doubt;
	}
	value.bits &= size_mask(size);
	return value;
}

/* To any place but a vector. */
static void scalar_put(struct machine *machine, const struct op *op, struct value value)
{
	if (op->to >= PLACE_MASK) {
		machine->masks[op->to - PLACE_MASK] = value;
	} else if (op->to != PLACE_MEMORY) {
		machine_put(machine, op->to, 8, value);
	} else if (!(machine->address_doubt & DOUBT_NO_VALUE)) {
		memory_store(&machine->memory, op->last_address, op->memory_size, value);
	}
}

static void load_vector(struct machine *machine, const struct op *op, struct vector *vector)
{
	unsigned size = MIN(op->memory_size, VECTOR_BYTES);

	if (machine->address_doubt & DOUBT_NO_VALUE) {
		memset(vector->doubts, machine->address_doubt, VECTOR_BYTES);
		return;
	}
	memory_read(&machine->memory, op->last_address, size, vector->bytes, vector->doubts);
	for (unsigned at = size; op->broadcasts && at < op->width; at += size) {
		memcpy(vector->bytes + at, vector->bytes, size);
		memcpy(vector->doubts + at, vector->doubts, size);
	}
}

/* An operand that is in no vector register is put in spare. */
static inline const struct vector *fetch(struct machine *machine, const struct op *op,
					 unsigned place, struct vector *spare)
{
	if (is_vector_place(place))
		return vector_at(machine, place);
	if (place == PLACE_ZERO)
		return &zero_vector;
	*spare = zero_vector;
	if (place == PLACE_MEMORY)
		load_vector(machine, op, spare);
	else
		lane_put(spare, 0, 8, scalar_get(machine, op, place, 8));
	return spare;
}

static inline const struct vector *upper_lanes(struct machine *machine, const struct op *op)
{
	return op->upper == PLACE_ZERO ? &zero_vector : vector_at(machine, op->upper);
}

static unsigned lanes_of(const struct op *op)
{
	if (op->scalar)
		return 1;
	if (op->kind == OP_SHUFFLE)
		return (op->operation == SHUFFLE_EXTRACT ? op->from_size : op->width) >>
		       __builtin_ctz(op->size);
	return op->width >> __builtin_ctz(MAX(op->size, op->from_size));
}

static void put_bits(struct machine *machine, const struct op *op, const struct vector *result)
{
	struct value bits = { 0 };

	for (unsigned lane = 0; lane < lanes_of(op); lane++) {
		struct value value = lane_get(result, lane, op->size);

		bits.bits |= (uint64_t)(sign_extend(value.bits, op->size) < 0) << lane;
		bits.doubt |= value.doubt;
	}
	if (op->write_mask) {
		bits.bits &= machine->masks[op->write_mask].bits;
		bits.doubt |= machine->masks[op->write_mask].doubt;
	}
	scalar_put(machine, op, bits);
}

static void apply_mask(struct machine *machine, const struct op *op, struct vector *result)
{
	struct value mask = machine->masks[op->write_mask];
	unsigned kept = op->to == PLACE_MEMORY || op->scalar ? op->to : op->upper;
	struct vector spare;
	const struct vector *old =
		fetch(machine, op, op->zeroes_masked ? PLACE_ZERO : kept, &spare);

	for (unsigned lane = 0; lane < lanes_of(op); lane++) {
		struct value value = lane_get(mask.bits >> lane & 1 ? result : old, lane, op->size);

		value.doubt |= mask.doubt;
		lane_put(result, lane, op->size, value);
	}
}

static void put_result(struct machine *machine, const struct op *op, struct vector *result)
{
	if (op->to_bits) {
		put_bits(machine, op, result);
		return;
	}
	if (op->write_mask && op->kind != OP_GATHER)
		apply_mask(machine, op, result);

	if (is_vector_place(op->to)) {
		struct vector *to = vector_at(machine, op->to);

		if (op->keeps_upper) {
			memcpy(to->bytes, result->bytes, XMM_BYTES);
			memcpy(to->doubts, result->doubts, XMM_BYTES);
		} else {
			*to = *result;
		}
	} else if (op->to != PLACE_MEMORY) {
		scalar_put(machine, op, lane_get(result, 0, op->size));
	} else if (!(machine->address_doubt & DOUBT_NO_VALUE)) {
		memory_write(&machine->memory, op->last_address, MIN(op->memory_size, VECTOR_BYTES),
			     result->bytes, result->doubts);
	}
}

/* Code that branches on floats is mostly scalar, so this has a short way of its own. */
ALWAYS_INLINE void run_scalar(struct machine *machine, const struct op *op, unsigned size,
			      unsigned from_size)
{
	struct value value = scalar_get(machine, op, op->b, from_size);

	if (op->operation != LANE_COPY)
		value = lane_result(op, scalar_get(machine, op, op->a, from_size), value,
				    op->c == PLACE_ZERO
					    ? (struct value){ 0 }
					    : scalar_get(machine, op, op->c, from_size));
	if (!is_vector_place(op->to)) {
		value.bits &= size_mask(size);
		scalar_put(machine, op, value);
		return;
	}

	struct vector *to = vector_at(machine, op->to);

	if (op->upper != op->to) {
		const struct vector *upper = upper_lanes(machine, op);

		memcpy(to->bytes, upper->bytes, XMM_BYTES);
		memcpy(to->doubts, upper->doubts, XMM_BYTES);
	}
	if (!op->keeps_upper) {
		memset(to->bytes + XMM_BYTES, 0, VECTOR_BYTES - XMM_BYTES);
		memset(to->doubts + XMM_BYTES, 0, VECTOR_BYTES - XMM_BYTES);
	}
	lane_put(to, 0, size, value);
}

static void run_copy(struct machine *machine, const struct op *op)
{
	struct vector spare;
	struct vector result = zero_vector;
	const struct vector *b = fetch(machine, op, op->b, &spare);

	for (unsigned at = 0; at < op->width; at += XMM_BYTES) {
		memcpy(result.bytes + at, b->bytes + at, XMM_BYTES);
		memcpy(result.doubts + at, b->doubts + at, XMM_BYTES);
	}
	put_result(machine, op, &result);
}

static void run_lanes(struct machine *machine, const struct op *op)
{
	struct vector spare; /* At most one operand is in memory, so they can share it. */
	struct vector result = zero_vector;
	const struct vector *a = fetch(machine, op, op->a, &spare);
	const struct vector *b = fetch(machine, op, op->b, &spare);
	const struct vector *c = fetch(machine, op, op->c, &spare);

	if (op->scalar) {
		memcpy(result.bytes, upper_lanes(machine, op)->bytes, XMM_BYTES);
		memcpy(result.doubts, upper_lanes(machine, op)->doubts, XMM_BYTES);
	}
	for (unsigned lane = 0, lanes = lanes_of(op); lane < lanes; lane++)
		lane_put(&result, lane, op->size,
			 lane_result(op, lane_get(a, lane, op->from_size),
				     lane_get(b, lane, op->from_size),
				     lane_get(c, lane, op->from_size)));
	put_result(machine, op, &result);
}

/* Takes a short way for the commonest kinds. */
static void run_lanes_quickly(struct machine *machine, const struct op *op)
{
	bool is_plain_scalar = op->scalar && !op->write_mask && !op->to_bits;

	if (is_plain_scalar && op->size == 8 && op->from_size == 8)
		run_scalar(machine, op, 8, 8);
	else if (is_plain_scalar)
		run_scalar(machine, op, op->size, op->from_size);
	else if (!op->scalar && op->operation == LANE_COPY && op->size == op->from_size)
		run_copy(machine, op);
	else
		run_lanes(machine, op);
}

static void run_shuffle(struct machine *machine, const struct op *op)
{
	struct vector spare;
	struct vector result = zero_vector;
	const struct vector *a = fetch(machine, op, op->a, &spare);
	const struct vector *b = fetch(machine, op, op->b, &spare);
	const struct vector *indexes = op->operation == SHUFFLE_BY_INDEX	 ? a
				       : op->operation == SHUFFLE_BYTES_BY_INDEX ? b
										 : &zero_vector;
	int first_of_b = op->width >> __builtin_ctz(op->size);

	for (unsigned lane = 0, lanes = lanes_of(op); lane < lanes; lane++) {
		struct value index = lane_get(indexes, lane, op->size);
		int source = shuffle_source(op, lane, index.bits);
		struct value value = { 0 };

		if (source != SHUFFLE_ZERO)
			value = lane_get(source < first_of_b ? a : b, source & (first_of_b - 1),
					 op->size);
		value.doubt |= index.doubt;
		lane_put(&result, lane, op->size, value);
	}
	put_result(machine, op, &result);
}

/* Whether a gather loads a lane: by its write mask, or by the sign of that lane of c. */
static struct value gathers_lane(struct machine *machine, const struct op *op, unsigned lane)
{
	struct value on = op->write_mask ? machine->masks[op->write_mask]
					 : lane_get(vector_at(machine, op->c), lane, op->size);

	on.bits = on.bits >> (op->write_mask ? lane : 8U * op->size - 1) & 1;
	return on;
}

static void run_gather(struct machine *machine, const struct op *op)
{
	struct vector result = zero_vector;

	for (unsigned lane = 0; lane < lanes_of(op); lane++) {
		struct value on = gathers_lane(machine, op, lane);
		struct value index = lane_get(vector_at(machine, op->a), lane, op->from_size);
		uint64_t offset = (uint64_t)sign_extend(index.bits, op->from_size) * op->scale;
		uint8_t doubt = on.doubt | (on.bits ? index.doubt | machine->address_doubt : 0);
		struct value value = lane_get(vector_at(machine, op->to), lane, op->size);

		if (on.bits && !(doubt & DOUBT_NO_VALUE))
			value = memory_load(&machine->memory, op->last_address + offset, op->size);
		value.doubt |= doubt;
		lane_put(&result, lane, op->size, value);
	}
	put_result(machine, op, &result);
	if (op->write_mask)
		machine->masks[op->write_mask] = (struct value){ 0 };
	else
		*vector_at(machine, op->c) = zero_vector;
}

static void compare_floats(struct machine *machine, const struct op *op)
{
	struct value a = scalar_get(machine, op, op->a, op->size);
	struct value b = scalar_get(machine, op, op->b, op->size);
	double x = float_of(a.bits, op->size);
	double y = float_of(b.bits, op->size);

	flags_set(&machine->flags,
		  isunordered(x, y) ? FLAG_ZERO | FLAG_PARITY | FLAG_CARRY
				    : (x == y) * FLAG_ZERO | (x < y) * FLAG_CARRY,
		  a.doubt | b.doubt);
}

/* PTEST, which has lanes of one byte here, looks at every bit. VTESTPS looks at the signs. */
static void test_bits(struct machine *machine, const struct op *op)
{
	struct vector spare;
	const struct vector *a = fetch(machine, op, op->a, &spare);
	const struct vector *b = fetch(machine, op, op->b, &spare);
	uint64_t looked_at = op->size == 1   ? UINT64_MAX
			     : op->size == 4 ? UINT64_C(0x8000000080000000)
					     : UINT64_C(0x8000000000000000);
	unsigned bits = FLAG_ZERO | FLAG_CARRY;
	uint8_t doubt = 0;

	for (unsigned word = 0; word < op->width / 8U; word++) {
		struct value x = lane_get(a, word, 8);
		struct value y = lane_get(b, word, 8);

		if (x.bits & y.bits & looked_at)
			bits &= ~FLAG_ZERO;
		if (~x.bits & y.bits & looked_at)
			bits &= ~FLAG_CARRY;
		doubt |= x.doubt | y.doubt;
	}
	flags_set(&machine->flags, bits, doubt);
}

static void run_mask(struct machine *machine, const struct op *op)
{
	struct value a = scalar_get(machine, op, op->a, op->from_size);
	struct value b = scalar_get(machine, op, op->b, op->from_size);
	struct value result = { .doubt = a.doubt | b.doubt };
	uint64_t all = size_mask(op->size);

	if (op->operation == MASK_OR_TEST || op->operation == MASK_TEST) {
		bool is_or = op->operation == MASK_OR_TEST;
		bool zero = (is_or ? a.bits | b.bits : a.bits & b.bits) == 0;
		bool carry = is_or ? (a.bits | b.bits) == all : (~a.bits & b.bits) == 0;

		flags_set(&machine->flags, zero * FLAG_ZERO | carry * FLAG_CARRY, result.doubt);
		return;
	}
	if (op->operation == MASK_NOT || op->operation == MASK_XNOR)
		result.bits = ~(a.bits ^ b.bits);
	else if (op->operation == MASK_JOIN)
		result.bits = a.bits << 8 * op->from_size | b.bits;
	else
		result = lane_result(op, a, b, (struct value){ 0 });
	result.bits &= all;
	scalar_put(machine, op, result);

	uint8_t written = op->vectors_written >> VECTOR_REGISTERS;
	bool of_data = machine->masks_of_data & op->vectors_read >> VECTOR_REGISTERS;

	machine->masks_of_data = (machine->masks_of_data & ~written) | (of_data ? written : 0);
}

static void zero_upper(struct machine *machine)
{
	for (unsigned i = 0; i < 16; i++) {
		memset(machine->vectors[i].bytes + XMM_BYTES, 0, VECTOR_BYTES - XMM_BYTES);
		memset(machine->vectors[i].doubts + XMM_BYTES, 0, VECTOR_BYTES - XMM_BYTES);
	}
}

void run_vector(struct machine *machine, struct op *op)
{
	switch (op->kind) {
	case OP_LANES:
		run_lanes_quickly(machine, op);
		break;
	case OP_SHUFFLE:
		run_shuffle(machine, op);
		break;
	case OP_COMPARE_FLOATS:
		compare_floats(machine, op);
		break;
	case OP_TEST_BITS:
		test_bits(machine, op);
		break;
	case OP_GATHER:
		run_gather(machine, op);
		break;
	case OP_MASK:
		run_mask(machine, op);
		break;
	default:
		zero_upper(machine);
	}
}
