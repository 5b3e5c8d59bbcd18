#include "collectors/inspect/lanes.h"

#include "collectors/inspect/values.h"

#include <vecmond/hash.h>

#include <string.h>

#define BIT(n) (UINT64_C(1) << (n))
#define COUNT(lanes) __builtin_popcountll(lanes)

/* A polynomial or a stencil builds one sum at a time. A matrix kernel keeps many going. */
#define MATRIX_PRODUCT_SUMS 3

/* What one operand holds. Each set has a bit for a lane. */
struct reading {
	struct lanes operand;
	uint64_t active; /* The instruction uses it. */
	uint64_t seen;	 /* It is active and in sight. */
	struct lane_classes is;
	uint64_t nan; /* Seen to be, or computed from one. */
	uint64_t inf;
	enum element element;				/* In which its lanes are stored, */
	const uint8_t *lanes[CAPTURE_VECTOR_BYTES / 2]; /* and where, if they are seen. */
};

/* One arithmetic instruction. Its sets have a bit for a lane of its result. */
struct operation {
	const struct instruction *instruction;
	int at;
	struct reading result; /* Nothing of it is seen before the instruction has run. */
	struct reading sources[INSTRUCTION_SOURCES_MAX];
	struct reading *end; /* Of the sources. */
	uint64_t seen;	     /* In any operand. */
	uint64_t nan;
	uint64_t inf;
	uint64_t finite;
};

void lanes_begin(struct lane_window *window)
{
	const struct vector_registers *registers = window->capture->registers;

	for (size_t i = 0; i < MIN(registers->vector_count, CAPTURE_VECTORS); i++) {
		window->contents[i].bytes = registers->vectors[i];
		window->contents[i].size = MIN(registers->vector_bytes, CAPTURE_VECTOR_BYTES);
	}
	for (size_t i = 0; i < CAPTURE_X87; i++) {
		window->contents[VECTOR_X87 + i].bytes = registers->x87[i];
		window->contents[VECTOR_X87 + i].size =
			registers->x87_in_use & BIT(i) ? CAPTURE_X87_BYTES : 0;
	}
}

static unsigned lane_count(struct lanes operand)
{
	return operand.size / element_size(operand.element);
}

/* None, if the mask is out of sight. */
static uint64_t active_lanes(const struct lane_window *window,
			     const struct instruction *instruction, struct lanes operand)
{
	const struct vector_registers *registers = window->capture->registers;
	unsigned size = element_size(operand.element), per_bit = instruction->bytes_per_bit;
	uint64_t active = 0;

	if (!per_bit)
		return BIT(lane_count(operand)) - 1;
	if (instruction->mask >= registers->mask_count ||
	    (window->stale_masks & BIT(instruction->mask)))
		return 0;
	for (unsigned i = 0; i < lane_count(operand); i++)
		if (registers->masks[instruction->mask] &
		    BIT((operand.first_byte + i * size) / per_bit))
			active |= BIT(i);
	return active;
}

static struct reading read_operand(const struct lane_window *window,
				   const struct instruction *instruction, struct lanes operand,
				   bool hidden)
{
	const struct content *content = &window->contents[operand.vector];
	struct reading reading = { .operand = operand,
				   .active = active_lanes(window, instruction, operand) };
	bool widened = operand.element == ELEMENT_F80 && content->element != ELEMENT_NONE;
	enum element element = widened ? content->element : operand.element;
	unsigned size = element_size(element);

	if (hidden)
		return reading;
	for (unsigned i = 0, byte = operand.first_byte;
	     i < lane_count(operand) && byte + size <= content->size; i++, byte += size) {
		unsigned from = content->repeat ? byte % content->repeat : byte;

		if (!(reading.active & BIT(i)) || content->repeat % size != 0)
			continue;
		reading.seen |= BIT(i);
		reading.lanes[i] = content->bytes + from;
		value_classify(element, reading.lanes[i], BIT(i), &reading.is);
	}
	reading.element = element;
	reading.nan = reading.is.nan;
	reading.inf = reading.is.inf;
	if (content->element == element) {
		reading.nan |= (content->nan >> operand.first_byte / size) & reading.active;
		reading.inf |= (content->inf >> operand.first_byte / size) & reading.active;
	}
	return reading;
}

/* The lanes of the result that these lanes of a source go into. One element can go into all of
 * them, and a dot product takes two for each. */
static uint64_t reach(const struct operation *operation, const struct reading *source,
		      uint64_t lanes)
{
	unsigned from = lane_count(source->operand), to = lane_count(operation->result.operand);
	uint64_t reached = 0;

	if (from == to)
		return lanes;
	for (unsigned i = 0; i < to; i++)
		if (lanes & (from < to ? 1 : (BIT(from / to) - 1) << (i * (from / to))))
			reached |= BIT(i);
	return reached & operation->result.active;
}

static void work_out_result(struct operation *operation)
{
	const struct reading *result = &operation->result;
	uint64_t known = result->active, not_zero = 0;

	operation->seen = result->seen;
	operation->nan = result->nan;
	operation->inf = result->inf;
	for (const struct reading *source = operation->sources; source < operation->end; source++) {
		operation->seen |= reach(operation, source, source->seen);
		operation->nan |= reach(operation, source, source->nan);
		operation->inf |= reach(operation, source, source->inf);
		known &= ~reach(operation, source, ~source->seen);
		not_zero |= reach(operation, source, source->seen & ~source->is.zero);
	}
	operation->finite = result->seen ? result->seen & ~result->is.zero : known & not_zero;
	operation->finite &= ~(operation->nan | operation->inf);
}

static void add_hits(struct lane_hits *hits, uint64_t lanes, enum element element, int at)
{
	if (lanes && !hits->lanes) {
		hits->element = element;
		hits->at = (int16_t)at;
	}
	hits->lanes += COUNT(lanes);
}

static bool is_all_special(const struct reading *reading)
{
	uint64_t lanes = reading->seen ? reading->seen : reading->active;

	return lanes && (reading->nan | reading->inf) == lanes;
}

/* Clean operands of an operation that can only give NaN or Inf, such as a and b in x = a * x + b,
 * are no sign of health, and would hide that the loop computes nothing else. They are left out. */
static void count_lanes(struct lane_window *window, const struct reading *reading, bool spoiled,
			int at)
{
	struct observation *observation = window->observation;
	const struct lane_classes *is = &reading->is;

	if (!reading->seen || TAKE(window->contents[reading->operand.vector].counted, true))
		return;
	observation->lanes += COUNT(spoiled ? is->nan | is->inf : reading->seen);
	add_hits(&observation->nan, is->nan, reading->operand.element, at);
	add_hits(&observation->inf, is->inf, reading->operand.element, at);
	for (uint64_t rest = window->marks ? is->nan : 0; rest; rest &= rest - 1)
		value_add_mark(reading->element, reading->lanes[__builtin_ctzll(rest)],
			       window->marks);
}

static uint16_t block_id(uint64_t address, unsigned block_bytes)
{
	uint64_t block = address / block_bytes;

	return (uint16_t)(hash_bytes(HASH_START, &block, sizeof(block)) >> 24);
}

static void note_block(struct lane_window *window, const struct reading *reading)
{
	const struct memory_operand *memory = window->contents[reading->operand.vector].memory;
	struct observation *observation = window->observation;
	size_t i = 0;

	if (!memory || !reading->seen)
		return;

	uint16_t id = block_id(memory->address, 4 << 10);

	while (i < observation->block_count && observation->blocks[i].ids[BLOCK_4_KIB] != id)
		i++;
	observation->block_count = MAX(observation->block_count, i + 1);
	observation->blocks[i].ids[BLOCK_4_KIB] = id;
	observation->blocks[i].ids[BLOCK_512_KIB] = block_id(memory->address, 512 << 10);
	observation->blocks[i].nan |= reading->is.nan != 0;
	observation->blocks[i].inf |= reading->is.inf != 0;
}

/* use has the traits that any hit in this operand earns. */
static void note_traits(struct lane_window *window, const struct reading *reading, unsigned use)
{
	struct observation *observation = window->observation;
	const struct lane_classes *is = &reading->is;
	uint64_t generated = window->capture->isa == ISA_ARM64 ? 0 : is->bare & is->negative;

	if (window->contents[reading->operand.vector].loaded)
		use |= TRAIT_LOADED;
	observation->nan.traits |=
		(reading->nan ? use : 0) | (reading->nan & 1 ? TRAIT_FIRST_LANE : 0) |
		(generated ? TRAIT_GENERATED : 0) | (is->nan & ~generated ? TRAIT_MARKED : 0);
	observation->inf.traits |= (reading->inf ? use : 0) |
				   (reading->inf & 1 ? TRAIT_FIRST_LANE : 0) |
				   (is->inf & ~is->negative ? TRAIT_POSITIVE : 0);
}

static void count_results(struct lane_hits *hits, const struct operation *operation, uint64_t lanes)
{
	hits->results += COUNT(lanes & operation->seen);
	if (lanes && operation->finite)
		hits->traits |= TRAIT_PARTIAL;
}

static bool multiplies(const struct instruction *instruction)
{
	return instruction->class == CLASS_FP_MUL || instruction->class == CLASS_FP_FMA ||
	       instruction->class == CLASS_FP_DIV;
}

static void note_start(struct fate_start *start, const struct operation *operation, uint64_t lanes)
{
	const struct instruction *instruction = operation->instruction;

	if (lanes && !start->vectors)
		*start = (struct fate_start){ .vectors = BIT(instruction->result.vector),
					      .at = operation->at + instruction->length };
}

/* Notes 0/0, Inf/Inf, x/0 and the root of a negative number, as far as the sources are in sight. */
static void note_bad_division(struct observation *observation, const struct operation *operation)
{
	const struct reading *divisor = &operation->sources[0], *dividend = &operation->sources[1];
	const struct lane_classes *is = &divisor->is;

	if (operation->instruction->class != CLASS_FP_DIV)
		return;
	if (operation->end - operation->sources == 1) {
		observation->makes_nan |= (is->negative & ~(is->zero | is->nan)) != 0;
		return;
	}
	observation->makes_nan |= (is->zero & dividend->is.zero) || (is->inf & dividend->is.inf);
	observation->makes_inf |= (is->zero & dividend->seen & ~dividend->is.zero) != 0;
}

static void note_sum(struct lane_window *window, const struct instruction *instruction)
{
	if (instruction->class == CLASS_FP_FMA)
		window->sums |= BIT(instruction->result.vector);
	window->observation->in_matrix_product = COUNT(window->sums) >= MATRIX_PRODUCT_SUMS;
}

static void count(struct lane_window *window, struct operation *operation)
{
	struct observation *observation = window->observation;
	unsigned use = TRAIT_FED | (multiplies(operation->instruction) ? TRAIT_MULTIPLIED : 0);
	bool spoiled = is_all_special(&operation->result);

	for (const struct reading *source = operation->sources; source < operation->end; source++)
		spoiled |= is_all_special(source);
	count_lanes(window, &operation->result, spoiled, operation->at);
	note_traits(window, &operation->result, 0);
	for (const struct reading *source = operation->sources; source < operation->end; source++) {
		count_lanes(window, source, spoiled, operation->at);
		note_traits(window, source, use);
		note_block(window, source);
	}

	work_out_result(operation);
	note_start(&window->first_nan, operation, operation->nan);
	note_start(&window->first_inf, operation, operation->inf);
	note_bad_division(observation, operation);
	note_sum(window, operation->instruction);
	observation->results += COUNT(operation->seen);
	observation->finite |= operation->finite != 0;
	count_results(&observation->nan, operation, operation->nan);
	count_results(&observation->inf, operation, operation->inf);
}

static bool can_be_slowed(const struct instruction *instruction)
{
	enum element element = instruction->result.element;

	return multiplies(instruction) && (element == ELEMENT_F32 || element == ELEMENT_F64) &&
	       !instruction->ignores_denormals;
}

/* The lanes of the operation that took or gave a subnormal. Multiplying one by zero is fast. */
static uint64_t slow_lanes(const struct operation *operation, unsigned mode)
{
	uint64_t subnormal = 0, zero = 0;

	for (const struct reading *source = operation->sources; source < operation->end; source++) {
		subnormal |= source->is.subnormal;
		zero |= source->is.zero;
	}
	return (mode & FP_MODE_DENORMALS_ARE_ZERO ? 0 : subnormal & ~zero) |
	       (mode & FP_MODE_FLUSH_TO_ZERO ? 0 : operation->result.is.subnormal);
}

static void read_sources(const struct lane_window *window, struct operation *operation,
			 uint64_t hidden)
{
	const struct instruction *instruction = operation->instruction;

	operation->end = operation->sources;
	for (size_t i = 0; i < INSTRUCTION_SOURCES_MAX; i++)
		if (instruction->sources[i].element != ELEMENT_NONE)
			*operation->end++ =
				read_operand(window, instruction, instruction->sources[i],
					     hidden & BIT(instruction->sources[i].vector));
}

/* Whether a NaN in its result must have come from the one source that is out of sight. No operation
 * makes one where all of its other sources are ordinary numbers. */
static bool was_fed_nan(const struct operation *operation)
{
	uint64_t lanes = operation->result.nan;
	unsigned hidden = 0;

	for (const struct reading *source = operation->sources; source < operation->end; source++)
		if (source->seen)
			lanes &= reach(operation, source,
				       source->seen & ~(source->is.zero | source->is.inf));
		else
			hidden++;
	return lanes && hidden == 1 && operation->end - operation->sources > 1;
}

/* A division often overwrites its source. Its result is taken for new unless it is seen not to be.
 */
static void note_new_results(struct observation *observation, const struct operation *division)
{
	observation->makes_nan |= division->result.nan && !(observation->nan.traits & TRAIT_FED);
	observation->makes_inf |= division->result.inf && !(observation->inf.traits & TRAIT_FED);
}

void lanes_judge_previous(struct lane_window *window, const struct instruction *instruction, int at,
			  bool surely_ran)
{
	struct operation operation = { .instruction = instruction, .at = at };
	struct lanes result = instruction->result;

	window->in_use |= instruction->vectors_read | instruction->vectors_written;
	if (surely_ran && instruction->copied.vector == VECTOR_MEMORY && instruction->pointer)
		window->contents[instruction->copy_to].loaded = true;
	if (result.element == ELEMENT_NONE || (instruction->pops && result.vector == VECTOR_X87))
		return;
	result.vector -= instruction->pops;
	operation.result = read_operand(window, instruction, result, false);
	read_sources(window, &operation,
		     surely_ran && !instruction->pops ? instruction->vectors_written : UINT64_MAX);

	/* NaN in gives NaN out. So it did not run: a distant branch led here. */
	for (const struct reading *source = operation.sources; source < operation.end; source++)
		if (source->nan && operation.result.seen && !operation.result.nan)
			return;

	count(window, &operation);
	if (was_fed_nan(&operation))
		window->observation->nan.traits |= TRAIT_FED;
	if (instruction->class == CLASS_FP_DIV)
		note_new_results(window->observation, &operation);
	if (can_be_slowed(instruction))
		add_hits(&window->observation->denormal,
			 slow_lanes(&operation, window->observation->mode), result.element, at);
}

static struct content memory_content(const struct capture *capture,
				     const struct instruction *instruction, int at)
{
	for (size_t i = 0; i < MIN(capture->memory.count, MEMORY_OPERANDS_MAX); i++) {
		const struct memory_operand *operand = &capture->memory.each[i];
		uint8_t size = MIN(operand->size, sizeof(operand->bytes));

		if (operand->at != at || size == 0)
			continue;
		return (struct content){
			.bytes = operand->bytes,
			.size = instruction->broadcasts ? CAPTURE_VECTOR_BYTES : size,
			.repeat = instruction->broadcasts ? size : 0,
			.loaded = instruction->pointer != 0,
			.memory = instruction->pointer ? operand : NULL,
		};
	}
	return (struct content){ 0 };
}

/* Returns what its result will hold. */
static struct content judge_operation(struct lane_window *window,
				      const struct instruction *instruction, int at)
{
	struct operation operation = {
		.instruction = instruction,
		.at = at,
		.result = read_operand(window, instruction, instruction->result, true),
	};

	read_sources(window, &operation, 0);
	count(window, &operation);
	/* Dividing by Inf gives 0. */
	return (struct content){ .element = instruction->result.element,
				 .nan = operation.nan,
				 .inf = instruction->class == CLASS_FP_DIV ? 0 : operation.inf };
}

static struct content copy_of(const struct lane_window *window,
			      const struct instruction *instruction)
{
	struct lanes copied = instruction->copied;
	struct content copy = window->contents[copied.vector];
	uint64_t kept = BIT(copied.size / element_size(copy.element)) - 1;

	if (copied.element == ELEMENT_NONE)
		return (struct content){ 0 };
	if (instruction->pushes && copied.vector == VECTOR_MEMORY)
		copy.element = copied.element;
	copy.size = MIN(copy.size, copied.size);
	copy.nan &= kept;
	copy.inf &= kept;
	return copy;
}

/* MMX code leaves every register in use until emms. A load then overflows, and gives NaN. */
static void move_x87_stack(struct content stack[CAPTURE_X87], const struct instruction *instruction,
			   struct content pushed)
{
	static const uint8_t indefinite[CAPTURE_X87_BYTES] = { [7] = 0xc0, 0xff, 0xff };

	if (instruction->pushes) {
		if (stack[CAPTURE_X87 - 1].size > 0)
			pushed =
				(struct content){ .bytes = indefinite, .size = sizeof(indefinite) };
		memmove(stack + 1, stack, (CAPTURE_X87 - 1) * sizeof(*stack));
		stack[0] = pushed;
	}
	for (unsigned i = 0; i < instruction->pops; i++) {
		memmove(stack, stack + 1, (CAPTURE_X87 - 1) * sizeof(*stack));
		stack[CAPTURE_X87 - 1] = (struct content){ 0 };
	}
	if (instruction->exchanged)
		stack[0] = TAKE(stack[instruction->exchanged], stack[0]);
}

void lanes_judge_next(struct lane_window *window, const struct instruction *instruction, int at)
{
	struct content *contents = window->contents;
	bool computes = instruction->result.element != ELEMENT_NONE;

	window->in_use |= instruction->vectors_read | instruction->vectors_written;
	contents[VECTOR_MEMORY] = memory_content(window->capture, instruction, at);

	struct content written =
		computes ? judge_operation(window, instruction, at) : copy_of(window, instruction);

	for (uint64_t rest = instruction->vectors_written; rest; rest &= rest - 1)
		contents[__builtin_ctzll(rest)] = (struct content){ 0 };
	if (computes)
		contents[instruction->result.vector] = written;
	else if (instruction->copied.element != ELEMENT_NONE && !instruction->pushes)
		contents[instruction->copy_to] = written;
	move_x87_stack(contents + VECTOR_X87, instruction, written);
	window->stale_masks |= instruction->masks_written;
}
