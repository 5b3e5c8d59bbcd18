/* Where shuffles take their lanes from. Most work on each 16 bytes of a vector apart: a group. */
#include "collectors/replay/x86/lanes.h"

#define GROUP_BYTES 16

/* A lane of the result. */
struct position {
	int lane;
	int lanes;	/* In a vector, and so the number of b's first. */
	int group_size; /* In lanes. */
	int group;	/* The first lane of its group. */
	int within;	/* Its group. */
};

/* The lane that the immediate of SHUFPS or SHUFPD picks. */
static int picked(const struct op *op, const struct position *at, unsigned control)
{
	return at->group +
	       (int)(op->size == 4 ? control >> 2 * at->within & 3 : control >> at->lane & 1);
}

static int inserted_float(const struct op *op, const struct position *at, unsigned control)
{
	if (control >> at->lane & 1)
		return SHUFFLE_ZERO;
	if (at->lane != (int)(control >> 4 & 3))
		return at->lane;
	return at->lanes + (op->b == PLACE_MEMORY ? 0 : (int)control >> 6);
}

static int picked_half(const struct position *at, unsigned control)
{
	unsigned choice = at->group ? control >> 4 : control;

	return choice & 8 ? SHUFFLE_ZERO : (int)(choice & 3) * at->group_size + at->within;
}

/* A lane of b's group and then a's, side by side. */
static int aligned_byte(const struct position *at, int from)
{
	if (from >= 2 * GROUP_BYTES)
		return SHUFFLE_ZERO;
	return at->group + (from < GROUP_BYTES ? at->lanes + from : from - GROUP_BYTES);
}

static int shifted_byte(const struct position *at, int from)
{
	return from >= 0 && from < GROUP_BYTES ? at->lanes + at->group + from : SHUFFLE_ZERO;
}

/* Sizes and counts of lanes are all powers of two. */
static int over(int number, int power_of_two)
{
	return number >> __builtin_ctz(power_of_two);
}

int shuffle_source(const struct op *op, unsigned lane, uint64_t index)
{
	struct position at = { .lane = (int)lane,
			       .lanes = over(op->width, op->size),
			       .group_size = over(GROUP_BYTES, op->size) };
	int control = (uint8_t)op->immediate;
	int piece = over(op->from_size, op->size);
	int chosen_piece = control * piece & (at.lanes - 1);
	int b = at.lanes;

	at.within = at.lane & (at.group_size - 1);
	at.group = at.lane - at.within;
	switch (op->operation) {
	case SHUFFLE_BROADCAST:
		return b + (at.lane & (piece - 1));
	case SHUFFLE_EVEN_TWICE:
		return b + (at.lane & ~1);
	case SHUFFLE_ODD_TWICE:
		return b + (at.lane | 1);
	case SHUFFLE_UNPACK_LOW:
		return at.lane % 2 * b + at.group + at.within / 2;
	case SHUFFLE_UNPACK_HIGH:
		return at.lane % 2 * b + at.group + (at.group_size + at.within) / 2;
	case SHUFFLE_HIGH_TO_LOW:
		return at.lane == 0 ? b + 1 : 1;
	case SHUFFLE_PICK_FROM_BOTH:
		return (at.within < at.group_size / 2 ? 0 : b) + picked(op, &at, control);
	case SHUFFLE_PICK:
		return b + picked(op, &at, control);
	case SHUFFLE_PICK_ACROSS:
		return b + (at.lane & ~3) + (control >> 2 * (at.lane & 3) & 3);
	case SHUFFLE_PICK_HALVES:
		return picked_half(&at, control);
	case SHUFFLE_BY_INDEX:
		return b + (int)(index & (at.lanes - 1));
	case SHUFFLE_BYTES_BY_INDEX:
		return index & 0x80 ? SHUFFLE_ZERO : at.group + (int)(index % GROUP_BYTES);
	case SHUFFLE_BLEND:
		return (control >> at.lane % 8 & 1) * b + at.lane;
	case SHUFFLE_INSERT:
		return (at.lane & -piece) == chosen_piece ? b + at.lane - chosen_piece : at.lane;
	case SHUFFLE_INSERT_FLOAT:
		return inserted_float(op, &at, control);
	case SHUFFLE_EXTRACT:
		return at.lane < piece ? b + chosen_piece + at.lane : SHUFFLE_ZERO;
	case SHUFFLE_ALIGN_BYTES:
		return aligned_byte(&at, at.within + control);
	case SHUFFLE_ALIGN:
		return (b + at.lane + chosen_piece) & (2 * b - 1);
	case SHUFFLE_BYTES_LEFT:
		return shifted_byte(&at, at.within - control);
	default:
		return shifted_byte(&at, at.within + control);
	}
}
