/* Finds the loop in which a try spent most instructions, and the facts that say what limits it. */
#include "collectors/replay/x86/loop_facts.h"
#include "collectors/replay/x86/tally.h"

#define RARE_BRANCH 0.01 /* A way that fewer passes take is a check for errors. */
#define COMMON_BRANCH 0.1
#define CALLS_IN_A_PASS_MAX 8
#define CALLS_SEARCHED_MAX 8
#define PASSES_TO_TELL_SHAPE 200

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

/* Where the function goes on after a block that ends in a call. */
static struct block *block_after_call(struct code *code, const struct block *call)
{
	for (size_t i = 0; i < code->block_count; i++)
		if (code->blocks[i].address == call->next_address)
			return &code->blocks[i];
	return NULL;
}

static void find_ways_on(struct code *code, const struct block *block, struct block *ways[static 2])
{
	bool leaves_function = block->flow.ending == ENDS_CALL || block->flow.ending == ENDS_RETURN;

	ways[0] = block->flow.ending == ENDS_CALL ? block_after_call(code, block) : block->next;
	ways[1] = leaves_function ? NULL : block->taken;
}

/* The shortest way from a block round to itself, within its function. */
static bool find_way_round(struct code *code, struct block *first, struct loop *loop)
{
	uint16_t came_from[CODE_BLOCKS] = { 0 };
	uint16_t queue[CODE_BLOCKS] = { first - code->blocks };

	for (size_t done = 0, count = 1; done < count; done++) {
		struct block *block = &code->blocks[queue[done]];
		struct block *ways[2];

		find_ways_on(code, block, ways);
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

/* Where most instructions ran in a function that has no loop, such as exp(), the loop is that of a
 * call that ran about as often. */
static bool find_hot_loop(struct code *code, struct loop *loop)
{
	struct block *busiest = busiest_block(code);
	unsigned searches = 0;

	if (find_way_round(code, busiest, loop))
		return true;
	for (struct block *block = code->blocks;
	     block < code->blocks + code->block_count && searches < CALLS_SEARCHED_MAX; block++) {
		if (block->flow.ending != ENDS_CALL ||
		    CALLS_IN_A_PASS_MAX * block_runs_kept(block) < block_runs_kept(busiest))
			continue;
		searches++;
		if (find_way_round(code, block, loop))
			return true;
	}
	return false;
}

static void let_calls_move_stack(const struct loop *loop, bool move)
{
	LOOP_FOREACH_OP(op, loop)
		if (op->kind == OP_CALL)
			op->generals_written = move << PLACE_RSP;
}

/* The loop holds its calls but not their returns, which put the stack pointer back. */
static void analyse(struct loop *loop)
{
	let_calls_move_stack(loop, false);
	loop_analyse(loop);
	let_calls_move_stack(loop, true);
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
		analyse(loop);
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
		else if (left < RARE_BRANCH * runs)
			facts->checks_data = true;
		else
			facts->branches_on_data = true;
	}
	facts->entries = MAX(facts->entries, 1);
}

static bool is_in_loop(const struct loop *loop, const struct block *block)
{
	for (unsigned i = 0; i < loop->block_count; i++)
		if (loop->blocks[i] == block)
			return true;
	return false;
}

/* Code outside the loop that runs in most passes is taken for what it calls. */
static bool callee_stores(const struct code *code, const struct loop *loop, uint64_t passes)
{
	for (size_t i = 0; i < code->block_count; i++) {
		const struct block *block = &code->blocks[i];

		if (2 * block_runs_kept(block) <= passes || is_in_loop(loop, block))
			continue;
		for (const struct op *op = block->ops; op < block->end; op++)
			if (op_uses_memory(op) && op->access & ACCESS_STORES &&
			    op->kind != OP_PUSH && op->kind != OP_CALL && op->base != PLACE_RSP &&
			    op->base != PLACE_RBP)
				return true;
	}
	return false;
}

/* A walk that has stopped within a pass has left the addresses of the rest of it one pass behind.
 */
static void finish_pass(const struct loop *loop, const struct block *next)
{
	bool is_behind = false;

	for (unsigned i = 1; i < loop->block_count; i++) {
		is_behind |= loop->blocks[i] == next;
		for (struct op *op = loop->blocks[i]->ops; is_behind && op < loop->blocks[i]->end;
		     op++) {
			uint64_t step = address_step(op);

			op->address_before += step;
			op->last_address += step;
		}
	}
}

void describe_hot_loop(struct code *code, const struct block *next, struct replay_loop *ret)
{
	struct loop loop;

	if (!find_hot_loop(code, &loop))
		return;
	analyse(&loop);
	take_in_conditional_code(code, &loop);
	finish_pass(&loop, next);
	ret->found = true;
	ret->address = loop.blocks[0]->address;
	ret->calls = loop.calls;
	for (unsigned i = 0; i < loop.block_count; i++)
		for (unsigned gap = 0; gap < GAPS; gap++)
			tally_block(&ret->counts, loop.blocks[i], gap);
	describe_branches(&loop, ret);
	ret->callee_stores = loop.calls && callee_stores(code, &loop, ret->passes);
	describe_chains(&loop, ret);
	describe_work(&loop, ret);
}

void describe_calling_loop(struct code *code, const struct block *next, struct replay_loop *ret)
{
	for (struct block *block = code->blocks; block < code->blocks + code->block_count;
	     block++) {
		block->runs_kept[0] = block->runs;
		block->times_taken_kept[0] = block->times_taken;
	}
	if (block_runs_kept(busiest_block(code)) < PASSES_TO_TELL_SHAPE)
		return;
	describe_hot_loop(code, next, ret);
	if (!ret->calls)
		*ret = (struct replay_loop){ 0 };
}
