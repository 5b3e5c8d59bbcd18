/* Finds the chains of a loop: operations that need a result of the pass before, and so cannot
 * overlap with it or share a vector with it. */
#include "collectors/replay/x86/loop_facts.h"

/* Latencies, which differ by a cycle or two among the CPUs of the last ten years. */
#define CYCLES_TO_ADD 3
#define CYCLES_TO_MULTIPLY 4
#define CYCLES_TO_DIVIDE 14
#define CYCLES_THROUGH_MEMORY 7
#define CYCLES_IN_A_CALL 30

#define CHAIN_STORES_MAX 16
#define PASSES_LOOKED_BACK 3

enum { PASSES_TO_SETTLE = 32, PASSES_TIMED = 4 };

/* What counts towards the length of a chain. */
enum chain_measure { ALL_CYCLES, CYCLES_BUT_OF_SUMS, OPERAND_BYTES };

/* When each value is ready, if all that holds a pass up is the values that it needs. */
struct chain {
	enum chain_measure measure;
	uint32_t ready[VECTOR_REGISTERS];
	const struct op *stores[CHAIN_STORES_MAX];
	uint32_t stored[CHAIN_STORES_MAX];
	unsigned store_count;
	unsigned stores_in_this_pass;
};

static unsigned latency(const struct op *op)
{
	if (!op->lanes)
		return op->kind != OP_LANES || op->operation != LANE_COPY;
	return op->class == CLASS_FP_ADD   ? CYCLES_TO_ADD
	       : op->class == CLASS_FP_DIV ? CYCLES_TO_DIVIDE
					   : CYCLES_TO_MULTIPLY;
}

/* Whether the op only moves its input in this place, or adds to it. */
static bool only_sums(const struct op *op, unsigned place)
{
	if (op->kind != OP_LANES)
		return op->kind == OP_SHUFFLE;
	switch (op->operation) {
	case LANE_COPY:
	case LANE_FLOAT_ADD:
	case LANE_FLOAT_SUBTRACT:
	case LANE_FLOAT_MIN:
	case LANE_FLOAT_MAX:
	case LANE_FLOAT_TO_FLOAT:
		return true;
	case LANE_FMADD ... LANE_FNMSUB:
		return place != op->a && place != op->b;
	default:
		return false;
	}
}

static uint32_t ready_after(const struct chain *chain, const struct op *op, unsigned place,
			    uint32_t input_ready)
{
	if (chain->measure == OPERAND_BYTES)
		return input_ready + op->lanes * lane_bytes(op);
	if (chain->measure == CYCLES_BUT_OF_SUMS && only_sums(op, place))
		return input_ready;
	return input_ready + latency(op);
}

/* Whether the load gets what the store has written in this pass or one of the last few. */
static bool feeds(const struct op *store, bool has_run_in_this_pass, const struct op *load)
{
	if (store->address_course == COURSE_IRREGULAR || address_step(store) != address_step(load))
		return false;
	for (uint64_t passes = !has_run_in_this_pass; passes <= PASSES_LOOKED_BACK; passes++)
		if (store->last_address - passes * (uint64_t)address_step(store) ==
		    load->last_address)
			return true;
	return false;
}

static uint32_t loaded_ready(const struct chain *chain, const struct op *load)
{
	for (unsigned i = 0; i < chain->store_count; i++)
		if (feeds(chain->stores[i], i < chain->stores_in_this_pass, load))
			return chain->stored[i] +
			       (chain->measure == ALL_CYCLES ? CYCLES_THROUGH_MEMORY : 0);
	return 0;
}

static void note_store(struct chain *chain, const struct op *op, uint32_t ready)
{
	if (chain->stores_in_this_pass == CHAIN_STORES_MAX)
		return;
	chain->stores[chain->stores_in_this_pass] = op;
	chain->stored[chain->stores_in_this_pass++] = ready;
	chain->store_count = MAX(chain->store_count, chain->stores_in_this_pass);
}

/* Returns when the last arithmetic of the pass is done. */
static uint32_t time_pass(struct chain *chain, const struct loop *loop)
{
	uint32_t last = 0;

	chain->stores_in_this_pass = 0;
	LOOP_FOREACH_OP(op, loop) {
		uint32_t ready = 0;

		/* A function takes its argument, and leaves its result, in the first vector. */
		if (op->kind == OP_CALL && chain->measure != OPERAND_BYTES) {
			chain->ready[0] += CYCLES_IN_A_CALL;
			last = MAX(last, chain->ready[0]);
		}
		if (!op->is_vector)
			continue;
		if (op->access & ACCESS_LOADS)
			ready = ready_after(chain, op, PLACE_MEMORY, loaded_ready(chain, op));
		for (uint32_t left = op->vectors_read; left; left &= left - 1) {
			unsigned i = __builtin_ctz(left);

			ready = MAX(ready,
				    ready_after(chain, op, PLACE_VECTOR + i, chain->ready[i]));
		}
		for (uint32_t left = op->vectors_written; left; left &= left - 1)
			chain->ready[__builtin_ctz(left)] = ready;
		if (op->access & ACCESS_STORES)
			note_store(chain, op, ready);
		if (op->lanes)
			last = MAX(last, ready);
	}
	return last;
}

/* By how much each pass must end later than the one before, once a short chain has had time to
 * overtake the rest of the pass. */
static unsigned chain_length(const struct loop *loop, enum chain_measure measure)
{
	struct chain chain = { .measure = measure };
	uint32_t settled = 0;
	uint32_t last = 0;

	for (int pass = 0; pass < PASSES_TO_SETTLE; pass++)
		settled = time_pass(&chain, loop);
	for (int pass = 0; pass < PASSES_TIMED; pass++)
		last = time_pass(&chain, loop);
	return MIN((last - settled) / PASSES_TIMED, UINT16_MAX);
}

/* Whether each pass stores the chain's value at a new place, as a running sum does. Its terms
 * cannot then be added in another order. */
static bool stores_chain(const struct loop *loop)
{
	struct chain chain = { 0 };

	for (int pass = 0; pass < PASSES_TO_SETTLE; pass++)
		time_pass(&chain, loop);

	struct chain settled = chain;
	time_pass(&chain, loop);
	for (unsigned i = 0; i < settled.store_count; i++)
		if (address_step(chain.stores[i]) != 0 && chain.stored[i] > settled.stored[i])
			return true;
	return false;
}

/* Whether an integer that is neither constant nor a counter goes from one pass into the floats or
 * addresses of the next. An integer sum does not, since it only goes into itself. */
static bool integers_recur(const struct loop *loop)
{
	unsigned carried = 0;

	for (unsigned place = 0; place < GENERAL_COUNT; place++)
		carried |= (unsigned)(loop->courses[place] == COURSE_IRREGULAR) << place;
	/* A value that is multiplied in each pass is linear in the one before, but is no counter.
	 */
	LOOP_FOREACH_OP(op, loop)
		if (op->kind == OP_MULTIPLY)
			carried |= op->generals_written;
	LOOP_FOREACH_OP(op, loop) {
		bool clears = op->kind == OP_XOR && op->a == op->b;
		bool in_address = carried & op_address_generals(op);
		bool is_read = !clears && carried & op->generals_read;

		if ((in_address && op_uses_memory(op)) || (is_read && op->is_vector))
			return true;
		carried &= ~op->generals_written;
		if (in_address || is_read)
			carried |= op->generals_written;
	}
	return false;
}

void describe_chains(const struct loop *loop, struct replay_loop *facts)
{
	facts->chain_cycles = chain_length(loop, ALL_CYCLES);
	facts->chain_is_sum = facts->chain_cycles && chain_length(loop, CYCLES_BUT_OF_SUMS) == 0 &&
			      !stores_chain(loop);
	facts->integers_recur = integers_recur(loop);
	if (facts->chain_is_sum)
		facts->work[WORK_SUMMED] = chain_length(loop, OPERAND_BYTES);
}
