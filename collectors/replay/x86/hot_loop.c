/* Finds the loop in which a try spent most instructions, and the facts that say what limits it. */
#include "collectors/replay/x86/loop.h"
#include "collectors/replay/x86/tally.h"

/* Latencies, which differ by a cycle or two among the CPUs of the last ten years. */
#define CYCLES_TO_ADD 3
#define CYCLES_TO_MULTIPLY 4
#define CYCLES_TO_DIVIDE 14
#define CYCLES_THROUGH_MEMORY 7

#define CHAIN_STORES_MAX 16
#define CACHE_LINE_BYTES 64
#define RARE_BRANCH 0.01 /* A way that fewer passes take is a check for errors. */
#define COMMON_BRANCH 0.1

static struct block *busiest_block(struct code *code)
{
	struct block *busiest = code->blocks;

	for (size_t i = 0; i < code->block_count; i++)
		if (block_instructions_kept(&code->blocks[i]) > block_instructions_kept(busiest))
			busiest = &code->blocks[i];
	return busiest;
}

/* Takes the blocks from last back to the first, and begins with the one that a branch leads back
 * to. came_from has 1 more than the number of the block before each. */
static bool collect_blocks(struct code *code, const uint16_t came_from[], struct block *last,
			   struct loop *loop)
{
	struct block *backwards[LOOP_BLOCKS_MAX];
	unsigned count = 0;
	unsigned head = 0;

	for (struct block *block = last; block; count++) {
		unsigned before = came_from[block - code->blocks];

		if (count == LOOP_BLOCKS_MAX)
			return false;
		backwards[count] = block;
		if (block->address < backwards[head]->address)
			head = count;
		block = before ? &code->blocks[before - 1] : NULL;
	}
	loop->block_count = count;
	for (unsigned i = 0; i < count; i++)
		loop->blocks[i] = backwards[(head + count - i) % count];
	return true;
}

/* The shortest way from a block round to itself. */
static bool find_way_round(struct code *code, struct block *first, struct loop *loop)
{
	uint16_t came_from[CODE_BLOCKS] = { 0 };
	uint16_t queue[CODE_BLOCKS] = { first - code->blocks };

	for (size_t done = 0, count = 1; done < count; done++) {
		struct block *block = &code->blocks[queue[done]];
		struct block *ways[] = { block->next, block->taken };

		for (size_t i = 0; i < ARRAY_LEN(ways); i++) {
			if (ways[i] == first)
				return collect_blocks(code, came_from, block, loop);
			if (!ways[i] || !block_runs_kept(ways[i]) ||
			    came_from[ways[i] - code->blocks])
				continue;
			came_from[ways[i] - code->blocks] = queue[done] + 1;
			queue[count++] = ways[i] - code->blocks;
		}
	}
	return false;
}

/* The shortest way round skips the body of an `if`. Where that often runs, it is taken in. */
static void take_in_conditional_code(struct code *code, struct loop *loop)
{
	for (unsigned i = 0; i < loop->block_count; i++) {
		const struct block *block = loop->blocks[i];
		bool stays_if_taken = block->taken == loop->blocks[(i + 1) % loop->block_count];
		struct block *other = stays_if_taken ? block->next : block->taken;
		struct loop longer;

		if (loop->branch_courses[i] != COURSE_IRREGULAR || !other ||
		    block_runs_kept(other) < COMMON_BRANCH * block_runs_kept(block) ||
		    !find_way_round(code, other, &longer) ||
		    longer.block_count <= loop->block_count)
			continue;
		*loop = longer;
		loop_analyse(loop);
		return;
	}
}

static void describe_branches(const struct loop *loop, struct replay_loop *facts)
{
	bool has_root = false;

	LOOP_FOREACH_OP(op, loop)
		has_root |= op->kind == OP_LANES && op->operation == LANE_FLOAT_ROOT;
	for (unsigned i = 0; i < loop->block_count; i++) {
		const struct block *block = loop->blocks[i];
		uint64_t runs = block_runs_kept(block);
		uint64_t taken = block->times_taken_kept[0] + block->times_taken_kept[1];
		bool stays_if_taken = block->taken == loop->blocks[(i + 1) % loop->block_count];
		uint64_t left = stays_if_taken ? runs - taken : taken;

		facts->passes = MAX(facts->passes, runs);
		if (block->flow.ending != ENDS_BRANCH)
			continue;
		if (loop->branch_courses[i] != COURSE_IRREGULAR)
			facts->entries += left;
		else if (left == 0 && has_root)
			facts->checks_root = true;
		else
			facts->branches_on_data |= left >= RARE_BRANCH * runs;
	}
	facts->entries = MAX(facts->entries, 1);
}

static int64_t address_step(const struct op *op)
{
	return (int64_t)(op->last_address - op->address_before);
}

/* A stream is strided if it moves on by a cache line or more, and by much more than the whole pass
 * reads or writes through its base register. */
static bool is_strided(const struct loop *loop, const struct op *stream)
{
	uint64_t step = address_step(stream) < 0 ? -(uint64_t)address_step(stream)
						 : (uint64_t)address_step(stream);
	uint64_t bytes = 0;

	LOOP_FOREACH_OP(op, loop)
		if (op_uses_memory(op) && op->base == stream->base)
			bytes += op->memory_size;
	return step >= CACHE_LINE_BYTES && step >= 4 * bytes;
}

static void describe_streams(const struct loop *loop, struct replay_loop *facts)
{
	unsigned streams = 0;
	unsigned strided = 0;

	LOOP_FOREACH_OP(op, loop) {
		if (!op_uses_memory(op) || op->base == PLACE_RSP || !op->is_vector)
			continue;
		if (op->address_course == COURSE_IRREGULAR) {
			facts->loads_by_index |= op->access & ACCESS_LOADS;
			facts->stores_by_index |= op->access & ACCESS_STORES;
		} else if (address_step(op)) {
			streams++;
			strided += is_strided(loop, op);
		}
	}
	facts->strided = strided > 0 && 2 * strided >= streams;
}

/* When each value is ready, if all that holds a pass up is the values that it needs. */
enum { PASSES_TO_SETTLE = 16, PASSES_TIMED = 4 };

struct chain {
	bool ignores_sums;
	uint32_t ready[VECTOR_REGISTERS];
	const struct op *stores[CHAIN_STORES_MAX];
	uint32_t stored[CHAIN_STORES_MAX];
	unsigned store_count;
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
	return input_ready + (chain->ignores_sums && only_sums(op, place) ? 0 : latency(op));
}

/* When a load gets what this pass or the one before has stored. */
static uint32_t loaded_ready(const struct chain *chain, const struct op *load)
{
	for (unsigned i = 0; i < chain->store_count; i++) {
		const struct op *store = chain->stores[i];

		if (store->address_course != COURSE_IRREGULAR &&
		    address_step(store) == address_step(load) &&
		    (store->address_before == load->last_address ||
		     (store < load && store->last_address == load->last_address)))
			return chain->stored[i] + (chain->ignores_sums ? 0 : CYCLES_THROUGH_MEMORY);
	}
	return 0;
}

static void note_store(struct chain *chain, const struct op *op, uint32_t ready)
{
	unsigned i = 0;

	while (i < chain->store_count && chain->stores[i] != op)
		i++;
	if (i == CHAIN_STORES_MAX)
		return;
	chain->stores[i] = op;
	chain->stored[i] = ready;
	chain->store_count = MAX(chain->store_count, i + 1);
}

/* Returns when the last arithmetic of the pass is done. */
static uint32_t time_pass(struct chain *chain, const struct loop *loop)
{
	uint32_t last = 0;

	LOOP_FOREACH_OP(op, loop) {
		uint32_t ready = 0;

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
static unsigned chain_cycles(const struct loop *loop, bool ignores_sums)
{
	struct chain chain = { .ignores_sums = ignores_sums };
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

void describe_hot_loop(struct code *code, struct replay_loop *ret)
{
	struct loop loop;

	if (!find_way_round(code, busiest_block(code), &loop))
		return;
	loop_analyse(&loop);
	take_in_conditional_code(code, &loop);
	ret->found = true;
	ret->address = loop.blocks[0]->address;
	ret->calls = loop.calls;
	for (unsigned i = 0; i < loop.block_count; i++)
		for (unsigned gap = 0; gap < GAPS; gap++)
			tally_block(&ret->counts, loop.blocks[i], gap);
	describe_branches(&loop, ret);
	describe_streams(&loop, ret);
	ret->chain_cycles = chain_cycles(&loop, false);
	ret->chain_is_sum =
		ret->chain_cycles && chain_cycles(&loop, true) == 0 && !stores_chain(&loop);
}
