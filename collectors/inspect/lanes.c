#include "collectors/inspect/lanes.h"

#define BIT(n) (UINT64_C(1) << (n))

static const uint8_t fraction_bits[ELEMENT_COUNT] = {
	[ELEMENT_F16] = 10,
	[ELEMENT_BF16] = 7,
	[ELEMENT_F32] = 23,
	[ELEMENT_F64] = 52,
};

/* What one operand holds. Each set has a bit for a lane. */
struct reading {
	struct lanes operand;
	uint64_t active;
	uint64_t nan;
	uint64_t inf;
	uint64_t subnormal;
	uint64_t zero;
	uint64_t negative;
	uint64_t tagged; /* NaN with a payload. */
};

/* With integers, so that neither this thread's mode nor a signalling NaN matters. */
static void classify(struct reading *reading, uint64_t lane, const uint8_t *bytes)
{
	unsigned size = element_size(reading->operand.element);
	uint64_t smallest_normal = BIT(fraction_bits[reading->operand.element]);
	uint64_t sign = BIT(size * 8 - 1), infinity = sign - smallest_normal, magnitude = 0;

	for (unsigned i = 0; i < size; i++)
		magnitude |= (uint64_t)bytes[i] << (8 * i);
	if (magnitude & sign)
		reading->negative |= lane;
	magnitude &= ~sign;
	if (magnitude > infinity && magnitude != infinity + smallest_normal / 2)
		reading->tagged |= lane;

	reading->active |= lane;
	if (magnitude > infinity)
		reading->nan |= lane;
	else if (magnitude == infinity)
		reading->inf |= lane;
	else if (magnitude == 0)
		reading->zero |= lane;
	else if (magnitude < smallest_normal)
		reading->subnormal |= lane;
}

/* No lane is active if the operand is absent, is one of `hidden`, or was not captured. */
static struct reading read_operand(const struct lane_window *window,
				   const struct instruction *instruction, struct lanes operand,
				   uint32_t hidden)
{
	const struct vector_registers *registers = window->registers;
	struct reading reading = { .operand = operand };
	unsigned size = element_size(operand.element), per_bit = instruction->bytes_per_bit;
	unsigned end = MIN(operand.first_byte + operand.size,
			   MIN(registers->vector_bytes, CAPTURE_VECTOR_BYTES));

	if (operand.element == ELEMENT_NONE || operand.vector >= registers->vector_count ||
	    (hidden & BIT(operand.vector)))
		return reading;
	if (per_bit && (instruction->mask >= registers->mask_count ||
			(window->stale_masks & BIT(instruction->mask))))
		return reading;

	for (unsigned lane = 0, byte = operand.first_byte; byte + size <= end; lane++, byte += size)
		if (!per_bit || (registers->masks[instruction->mask] & BIT(byte / per_bit)))
			classify(&reading, BIT(lane), registers->vectors[operand.vector] + byte);
	return reading;
}

static void add_hits(struct lane_hits *hits, uint64_t lanes, enum element element, int at)
{
	if (lanes && !hits->lanes) {
		hits->element = element;
		hits->at = (int16_t)at;
	}
	hits->lanes += __builtin_popcountll(lanes);
}

static void add_origins(struct observation *observation, const struct reading *reading)
{
	uint64_t bare = reading->nan & ~reading->tagged;

	observation->nan_origins[NAN_INVALID] += __builtin_popcountll(bare & reading->negative);
	observation->nan_origins[NAN_PLAIN] += __builtin_popcountll(bare & ~reading->negative);
	observation->nan_origins[NAN_TAGGED] += __builtin_popcountll(reading->tagged);
	observation->negative_inf += __builtin_popcountll(reading->inf & reading->negative);
}

/* Clean operands of an operation that can only give NaN or Inf, such as a and b in x = a * x + b,
 * are no sign of health, and would hide that the loop computes nothing else. They are left out.
 * Returns whether the operation is such a one. */
static bool count(struct lane_window *window, const struct reading readings[], size_t length,
		  int at)
{
	struct observation *observation = window->observation;
	bool spoiled = false;

	for (const struct reading *r = readings; r < readings + length; r++)
		if (r->active)
			spoiled |= (r->nan | r->inf) == r->active;
		else if (r->operand.element != ELEMENT_NONE)
			spoiled |= (window->spoiled & BIT(r->operand.vector)) != 0;

	for (const struct reading *r = readings; r < readings + length; r++) {
		if (!r->active || (window->counted & BIT(r->operand.vector)))
			continue;
		window->counted |= BIT(r->operand.vector);
		observation->lanes += __builtin_popcountll(spoiled ? r->nan | r->inf : r->active);
		add_hits(&observation->nan, r->nan, r->operand.element, at);
		add_hits(&observation->inf, r->inf, r->operand.element, at);
		add_origins(observation, r);
	}
	return spoiled;
}

static bool can_be_slowed(const struct instruction *instruction)
{
	enum element element = instruction->result.element;

	return (instruction->class == CLASS_FP_MUL || instruction->class == CLASS_FP_FMA ||
		instruction->class == CLASS_FP_DIV) &&
	       (element == ELEMENT_F32 || element == ELEMENT_F64) &&
	       !instruction->ignores_denormals;
}

/* The lanes of the operation that took or gave a subnormal. Multiplying one by zero is fast. */
static uint64_t slow_lanes(const struct reading *result, const struct reading sources[],
			   unsigned mode)
{
	uint64_t subnormal = 0, zero = 0;

	for (size_t i = 0; i < INSTRUCTION_SOURCES_MAX; i++) {
		subnormal |= sources[i].subnormal;
		zero |= sources[i].zero;
	}
	return (mode & FP_MODE_DENORMALS_ARE_ZERO ? 0 : subnormal & ~zero) |
	       (mode & FP_MODE_FLUSH_TO_ZERO ? 0 : result->subnormal);
}

/* What the result holds and the sources did not. It takes all of them, lane for lane. */
static unsigned what_was_made(const struct instruction *instruction, const struct reading *result,
			      const struct reading sources[])
{
	uint64_t nan = result->nan & ~result->tagged, inf = result->inf, zero = 0;

	for (const struct reading *r = sources; r < sources + INSTRUCTION_SOURCES_MAX; r++) {
		if (r->operand.element == ELEMENT_NONE)
			continue;
		if (r->active != result->active || r->operand.element != result->operand.element)
			return 0;
		nan &= ~r->nan;
		inf &= ~(r->nan | r->inf);
		zero |= instruction->class == CLASS_FP_DIV ? r->zero : 0;
	}
	return (nan ? EVENT_NAN_MADE : 0) | (inf & ~zero ? EVENT_OVERFLOW : 0) |
	       (inf & zero ? EVENT_DIVISION_BY_ZERO : 0);
}

static unsigned what_is_used(const struct instruction *instruction, const struct reading sources[])
{
	bool scales = instruction->class == CLASS_FP_MUL || instruction->class == CLASS_FP_DIV;
	unsigned events = 0;

	for (const struct reading *r = sources; r < sources + INSTRUCTION_SOURCES_MAX; r++) {
		bool replaced = r->operand.vector == instruction->result.vector;

		events |= (r->nan && replaced ? EVENT_NAN_FED_BACK : 0) |
			  (r->inf && replaced ? EVENT_INF_FED_BACK : 0) |
			  (r->inf && scales ? EVENT_INF_SCALED : 0);
	}
	return events;
}

void lanes_judge_previous(struct lane_window *window, const struct instruction *instruction, int at,
			  bool surely_ran)
{
	struct reading readings[1 + INSTRUCTION_SOURCES_MAX];
	struct reading *result = readings, *sources = readings + 1;
	uint32_t hidden = surely_ran ? instruction->vectors_written : UINT32_MAX;

	*result = read_operand(window, instruction, instruction->result, 0);
	for (size_t i = 0; i < INSTRUCTION_SOURCES_MAX; i++) {
		sources[i] = read_operand(window, instruction, instruction->sources[i], hidden);
		/* NaN in gives NaN out. So it did not run: a distant branch led here. */
		if (sources[i].nan && result->active && !result->nan)
			return;
	}

	count(window, readings, ARRAY_LEN(readings), at);
	window->observation->events |= what_is_used(instruction, sources);
	if (surely_ran && !instruction->reads_memory)
		window->observation->events |= what_was_made(instruction, result, sources);
	if (can_be_slowed(instruction))
		add_hits(&window->observation->denormal,
			 slow_lanes(result, sources, window->observation->mode),
			 instruction->result.element, at);
}

void lanes_judge_next(struct lane_window *window, const struct instruction *instruction, int at)
{
	struct reading sources[INSTRUCTION_SOURCES_MAX];

	for (size_t i = 0; i < ARRAY_LEN(sources); i++)
		sources[i] =
			read_operand(window, instruction, instruction->sources[i], window->stale);

	window->observation->events |= what_is_used(instruction, sources);
	if (count(window, sources, ARRAY_LEN(sources), at))
		window->spoiled |= instruction->vectors_written;
	else
		window->spoiled &= ~instruction->vectors_written;
	window->stale |= instruction->vectors_written;
	window->stale_masks |= instruction->masks_written;
}
