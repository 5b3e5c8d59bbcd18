/* All with integers, so that neither this thread's mode nor a signalling NaN matters. */
#include "collectors/inspect/values.h"

#include "collectors/inspect/instruction.h"

#include <endian.h>
#include <string.h>

#define BIT(n) (UINT64_C(1) << (n))

static const struct format {
	uint8_t exponent_bits;
	uint8_t fraction_bits;
} formats[ELEMENT_COUNT] = {
	[ELEMENT_F16] = { 5, 10 },  [ELEMENT_BF16] = { 8, 7 },	[ELEMENT_F32] = { 8, 23 },
	[ELEMENT_F64] = { 11, 52 }, [ELEMENT_F80] = { 15, 63 },
};

static uint64_t load(const uint8_t *bytes, size_t size)
{
	uint64_t word = 0;

	memcpy(&word, bytes, MIN(size, sizeof(word)));
	return le64toh(word);
}

void value_classify(enum element element, const uint8_t *bytes, uint64_t lane,
		    struct lane_classes *classes)
{
	struct format format = formats[element];
	uint64_t word = load(bytes, element_size(element));
	uint64_t fraction = word & (BIT(format.fraction_bits) - 1);
	uint64_t upper = element == ELEMENT_F80 ? load(bytes + 8, 2) : word >> format.fraction_bits;
	uint64_t highest = BIT(format.exponent_bits) - 1, exponent = upper & highest;

	if (upper > highest)
		classes->negative |= lane;
	if (exponent == 0)
		*(fraction ? &classes->subnormal : &classes->zero) |= lane;
	if (exponent == highest)
		*(fraction ? &classes->nan : &classes->inf) |= lane;
	if (exponent == highest && fraction == BIT(format.fraction_bits - 1))
		classes->bare |= lane;
}

/* A conversion keeps the top of the fraction in place. */
void value_add_mark(enum element element, const uint8_t *bytes, struct nan_marks *marks)
{
	int shift = formats[element].fraction_bits - formats[ELEMENT_F32].fraction_bits;
	uint32_t mark =
		shift < 0 ? 0 : (load(bytes, element_size(element)) >> shift) % BIT(NAN_MARK_BITS);
	size_t i = 0;

	while (i < marks->count && marks->each[i].mark != mark)
		i++;
	if (i == NAN_MARKS_MAX)
		return;
	marks->count = MAX(marks->count, i + 1);
	marks->each[i].mark = mark;
	marks->each[i].lanes++;
}

static void find_resting(const struct capture *capture, const uint8_t *vector, enum element element,
			 bool is_in_use, struct observation *observation)
{
	unsigned size = element_size(element);
	unsigned count = MIN(capture->registers->vector_bytes, CAPTURE_VECTOR_BYTES) / size;
	struct lane_classes is = { 0 };

	for (unsigned i = 0; i < count; i++)
		value_classify(element, vector + i * size, BIT(i), &is);

	uint64_t missing = is.bare & ~is.negative;
	uint64_t normal = (BIT(count) - 1) & ~(is.nan | is.inf | is.subnormal | is.zero);

	observation->resting_nan |= is.bare & 1;
	observation->missing_value |= is_in_use && missing && normal;
}

/* A bare NaN's top bits are set, so most registers need no closer look. */
static bool may_hold_nan(const uint8_t *vector)
{
	for (size_t top = 3; top < CAPTURE_VECTOR_BYTES; top += 4)
		if ((vector[top] & 0x7f) == 0x7f && vector[top - 2] == 0)
			return true;
	return false;
}

void values_find_resting(const struct capture *capture, uint64_t in_use,
			 struct observation *observation)
{
	const struct vector_registers *registers = capture->registers;

	for (size_t i = 0; i < MIN(registers->vector_count, CAPTURE_VECTORS); i++) {
		if (!may_hold_nan(registers->vectors[i]))
			continue;
		find_resting(capture, registers->vectors[i], ELEMENT_F32, in_use & BIT(i),
			     observation);
		find_resting(capture, registers->vectors[i], ELEMENT_F64, in_use & BIT(i),
			     observation);
	}
}
