/* Adds up what one pass of a loop asks of the core, in a form that does not depend on how wide its
 * vectors are now. */
#include "collectors/replay/x86/loop_facts.h"

/* How long one operation keeps the divider from taking the next, on Skylake, Zen 2 and later. */
#define CYCLES_TO_DIVIDE_FLOATS 3
#define CYCLES_TO_DIVIDE_DOUBLES 4
#define CYCLES_FOR_ROOT_OF_FLOATS 4
#define CYCLES_FOR_ROOT_OF_DOUBLES 7

/* For each vector of fields that lie between other fields, as in an array of structures. */
#define SHUFFLES_TO_SORT 2

#define CACHE_LINE_BYTES 64

static unsigned divider_cycles(const struct op *op)
{
	bool is_double = op->element >= ELEMENT_F64;

	if (op->kind == OP_LANES && op->operation == LANE_FLOAT_ROOT)
		return is_double ? CYCLES_FOR_ROOT_OF_DOUBLES : CYCLES_FOR_ROOT_OF_FLOATS;
	return is_double ? CYCLES_TO_DIVIDE_DOUBLES : CYCLES_TO_DIVIDE_FLOATS;
}

static void note_floats(struct replay_loop *facts, unsigned bytes, unsigned lanes)
{
	facts->lane_bytes = MIN(facts->lane_bytes ?: bytes, bytes);
	facts->lanes = MAX(facts->lanes, lanes);
}

static void add_arithmetic(const struct op *op, struct replay_loop *facts)
{
	unsigned bytes = op->lanes * lane_bytes(op);

	if (op->class == CLASS_FP_ADD || op->class == CLASS_FP_FMA)
		facts->work[WORK_ADDED] += bytes;
	if (op->class == CLASS_FP_MUL || op->class == CLASS_FP_FMA)
		facts->work[WORK_MULTIPLIED] += bytes;
	if (op->class == CLASS_FP_DIV)
		facts->work[WORK_DIVIDED] += bytes * divider_cycles(op);
	note_floats(facts, lane_bytes(op), op->lanes);
}

static uint64_t distance(uint64_t a, uint64_t b)
{
	return MIN(a - b, b - a);
}

static uint64_t step_bytes(const struct op *op)
{
	return distance(op->last_address, op->address_before);
}

static bool is_stream(const struct op *op)
{
	return op_uses_memory(op) && op->base != PLACE_RSP && op->address_course == COURSE_LINEAR &&
	       address_step(op) != 0;
}

/* Whether two streams go over the same data, as x[i] and x[i + 1] do. */
static bool go_together(const struct op *a, const struct op *b)
{
	return address_step(a) == address_step(b) &&
	       distance(a->last_address, b->last_address) <= step_bytes(a) + CACHE_LINE_BYTES;
}

static bool is_first_over_its_data(const struct loop *loop, const struct op *stream)
{
	LOOP_FOREACH_OP(op, loop)
		if (is_stream(op) && go_together(op, stream))
			return op == stream;
	return true;
}

/* A stream is strided if it moves on by a cache line or more, and by much more than the whole pass
 * reads or writes through its base register. */
static bool is_strided(const struct loop *loop, const struct op *stream)
{
	uint64_t bytes = 0;

	LOOP_FOREACH_OP(op, loop)
		if (op_uses_memory(op) && op->base == stream->base)
			bytes += op->memory_size;
	return step_bytes(stream) >= CACHE_LINE_BYTES && step_bytes(stream) >= 4 * bytes;
}

/* A strided stream counts as it would after the loops have been swapped. */
static void add_stream(const struct loop *loop, const struct op *op, bool strided,
		       struct replay_loop *facts)
{
	bool is_scalar = op->is_vector && op->memory_size <= sizeof(double);

	if (op->access & ACCESS_LOADS)
		facts->work[WORK_LOADED] += op->memory_size;
	if (op->access & ACCESS_STORES)
		facts->work[WORK_STORED] += op->memory_size;
	if (is_first_over_its_data(loop, op))
		facts->work[WORK_STREAMED] += strided ? op->memory_size : (uint32_t)step_bytes(op);
	/* A sum that has been unrolled takes long steps too, but over one field. */
	if (is_scalar && !strided &&
	    step_bytes(op) > MAX(op->memory_size, facts->work[WORK_SUMMED]))
		facts->work[WORK_OTHER] += SHUFFLES_TO_SORT * op->memory_size;
	if (is_scalar && op->memory_size >= sizeof(float))
		note_floats(facts, op->memory_size, 1);
}

static void describe_streams(const struct loop *loop, struct replay_loop *facts)
{
	unsigned streams = 0;
	unsigned strided = 0;

	LOOP_FOREACH_OP(op, loop) {
		if (is_stream(op)) {
			bool skips = is_strided(loop, op);

			add_stream(loop, op, skips, facts);
			streams += op->is_vector;
			strided += op->is_vector && skips;
		} else if (op->is_vector && op_uses_memory(op) && op->base != PLACE_RSP &&
			   op->address_course == COURSE_IRREGULAR) {
			facts->loads_by_index |= op->access & ACCESS_LOADS;
			facts->stores_by_index |= op->access & ACCESS_STORES;
		}
	}
	facts->strided = strided > 0 && 2 * strided >= streams;
}

void describe_work(const struct loop *loop, struct replay_loop *facts)
{
	LOOP_FOREACH_OP(op, loop) {
		if (op->lanes)
			add_arithmetic(op, facts);
		else if (op->kind == OP_LANES && op->operation >= LANE_INT_TO_FLOAT)
			facts->work[WORK_OTHER] += op->scalar ? op->size : op->width;
	}
	describe_streams(loop, facts);
}
