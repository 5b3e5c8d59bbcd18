#include "collectors/replay/x86/walk.h"

#include "collectors/replay/x86/outside.h"

/* What other work costs, in steps. */
#define STEPS_TO_DECODE 60
#define STEPS_TO_READ_PAGE 500
#define STEPS_TO_START 500

/* Real code reads a few hundred pages that steer it. A walk that reads more has lost its way. */
#define PAGES_MAX 1000
#define STEPS_BETWEEN_CHECKS 1024
#define PAGES_BETWEEN_CHECKS 32
/* After a near match the walk goes on this far, and a quarter further, in case of a better one. */
#define STEPS_AFTER_NEAR 20000
#define NEAR_SPREAD 1.1 /* Near matches that are further apart than this are ambiguous. */
/* A return address beyond the sample's stack is read late, and may by then be another call's. The
 * walk is then astray, and could go on for long before that shows. */
#define STEPS_AFTER_DOUBTFUL_RETURN 600000
#define VDSO_BYTES 8192 /* Its entry points are within this distance of its start. */
#define STEERING_ROUNDS_MAX 4
#define PAUSES_OF_WAITING 4
#define RUNS_PER_FOOTPRINT 4 /* Pages are noted in only some runs of a block. */

/* The best near match so far. */
struct near_match {
	uint64_t instructions; /* 0 if there is none. */
	uint64_t steps;
	unsigned misses;
	bool is_ambiguous;
};

void walk_open(struct walk *walk, const struct replay_request *request)
{
	walk->steps = 0;
	walk->steps_max = request->steps_max;
	walk->may_jump = !request->never_jump;
	walk->stays_in_call = request->stay_in_call;
	walk->vdso = request->vdso;
	walk->waits = walk->has_returned = false;
	walk->block = NULL;
	if (request->describe_loop)
		walk->footprint = (struct footprint){ 0 };
	memory_open(&walk->machine.memory, &request->memory);
	code_open(&walk->code, request);
}

uint64_t walk_steps(const struct walk *walk)
{
	return walk->steps + (uint64_t)walk->code.op_count * STEPS_TO_DECODE +
	       (uint64_t)walk->machine.memory.pages_read * STEPS_TO_READ_PAGE;
}

static struct block *block_at(struct walk *walk, uint64_t address)
{
	return code_block(&walk->code, &walk->machine.memory, address);
}

static void start(struct walk *walk, const struct replay_sample *sample)
{
	struct code *code = &walk->code;

	for (size_t i = 0; i < code->block_count; i++)
		code->blocks[i].runs = code->blocks[i].times_taken = 0;
	for (size_t i = 0; i < code->op_count; i++)
		code->ops[i].varying = 0;
	machine_rewind(&walk->machine, sample, code->samples[GAPS].registers);
	if (walk->watch.head && walk->watch.is_learning)
		walk->watch.loop->block_count = 0;
	walk->watch.head = NULL;
	walk->steps += STEPS_TO_START + code->op_count / 4;
	walk->instructions = 0;
	walk->vectors_written = 0;
	walk->depth = 0;
	walk->block = block_at(walk, sample->address);
}

static void keep_counts(struct walk *walk, unsigned gap)
{
	struct code *code = &walk->code;

	for (size_t i = 0; i < code->block_count; i++) {
		code->blocks[i].runs_kept[gap] = code->blocks[i].runs;
		code->blocks[i].times_taken_kept[gap] = code->blocks[i].times_taken;
	}
	for (size_t i = 0; i < code->op_count; i++)
		code->ops[i].varying_kept[gap] = code->ops[i].varying;
	walk->steps += code->op_count / 4;
}

static inline struct block *go_on(struct walk *walk, struct block *block)
{
	if (!block->next)
		block->next = block_at(walk, block->next_address);
	return block->next;
}

/* Returns whether the walk may go on after this return. */
static bool note_return(struct walk *walk)
{
	if (--walk->depth >= 0)
		return true;
	walk->has_returned = true;
	if (walk->machine.doubts[PLACE_TARGET][1])
		walk->steps_max =
			MIN(walk->steps_max, walk_steps(walk) + STEPS_AFTER_DOUBTFUL_RETURN);
	return !walk->stays_in_call;
}

static inline struct block *take(struct walk *walk, struct block *block)
{
	uint64_t target = block->flow.target;

	if (block->flow.ending == ENDS_RETURN && !note_return(walk))
		return NULL;
	if (block->flow.computed) {
		walk->doubt = walk->machine.doubts[PLACE_TARGET][1] & DOUBT_NO_VALUE;
		if (walk->doubt)
			return NULL;
		target = walk->machine.integers[PLACE_TARGET];
	}
	if (block->flow.ending == ENDS_CALL) {
		if (walk->vdso && target - walk->vdso < VDSO_BYTES &&
		    outside_pass_clock_call(&walk->machine))
			return go_on(walk, block);
		walk->depth++;
	}
	if (!block->taken || block->taken->address != target)
		block->taken = block_at(walk, target);
	block->times_taken++;
	return block->taken;
}

/* Where a block that has run leads. NULL if that cannot be told. */
static inline struct block *successor(struct walk *walk, struct block *block)
{
	if (block->flow.ending == ENDS_BRANCH) {
		struct value holds = flags_test(&walk->machine.flags, block->flow.condition);

		walk->doubt = holds.doubt & DOUBT_NO_VALUE;
		if (walk->doubt)
			return NULL;
		if (holds.bits)
			return take(walk, block);
	} else if (block->flow.ending == ENDS_SYSTEM_CALL) {
		if (!outside_pass_system_call(&walk->machine))
			return NULL;
	} else if (block->flow.ending != ENDS_NEXT) {
		return block->flow.ending == ENDS_UNREADABLE ? NULL : take(walk, block);
	}
	return go_on(walk, block);
}

static enum replay_outcome why_stopped(const struct walk *walk)
{
	if (walk->stays_in_call && walk->has_returned)
		return REPLAY_LEFT_CALL;
	if (walk->block->flow.ending == ENDS_SYSTEM_CALL)
		return REPLAY_SYSTEM_CALL;
	if (walk->block->flow.ending == ENDS_UNREADABLE)
		return REPLAY_UNREADABLE;
	return walk->doubt ? REPLAY_UNKNOWN_BRANCH : REPLAY_TOO_COSTLY;
}

static void note_pages(struct walk *walk, const struct block *block)
{
	for (const struct op *op = block->first_visited; op < block->end; op += op->stride)
		if (op_uses_memory(op))
			footprint_add(&walk->footprint, op->last_address, 0);
}

static inline void look_for_jump(struct walk *walk, const struct block *block, struct block *next)
{
	if (walk->watch.head) {
		jump_follow(walk, next);
	} else if (next->address <= block->address && block->flow.ending <= ENDS_JUMP &&
		   walk->may_jump) {
		if (next->wait)
			next->wait--;
		else
			jump_watch(walk, next);
	}
}

/* Runs blocks until the next is the goal's, or it is time to check the limits. Returns false if
 * the way on cannot be told. */
static bool run_blocks(struct walk *walk)
{
	struct machine *machine = &walk->machine;
	struct block *block = walk->block;
	uint64_t pause_at = walk->steps + STEPS_BETWEEN_CHECKS;
	uint32_t pause_at_pages = machine->memory.pages_read + PAGES_BETWEEN_CHECKS;

	walk->doubt = 0;
	do {
		machine_run(machine, block->first_visited, block->end);
		machine->skipped_vectors |= block->vectors_skipped;
		walk->vectors_written |= block->vectors_written;
		walk->instructions += block->count;
		walk->steps += block->steps;
		if (block->runs++ % RUNS_PER_FOOTPRINT == 0 && walk->code.visits_memory)
			note_pages(walk, block);

		struct block *next = successor(walk, block);

		if (!next) {
			walk->block = block;
			return false;
		}
		look_for_jump(walk, block, next);
		block = next;
	} while (block != walk->goal_block && walk->steps < pause_at &&
		 machine->memory.pages_read < pause_at_pages &&
		 walk->instructions <= walk->instructions_max);
	walk->block = block;
	return true;
}

static void note_near_match(struct walk *walk, unsigned gap, unsigned misses,
			    struct near_match *best)
{
	if (!best->instructions || misses < best->misses) {
		*best = (struct near_match){ walk->instructions, walk->steps, misses, false };
		keep_counts(walk, gap);
	} else if (misses == best->misses) {
		best->is_ambiguous |= walk->instructions > NEAR_SPREAD * best->instructions;
	}
}

static bool is_well_past(const struct walk *walk, const struct near_match *best)
{
	return best->instructions && !best->is_ambiguous &&
	       walk->instructions > best->instructions + best->instructions / 4;
}

/* New blocks are followed in full, so the choice is made again as the walk gets to know them. */
static void refine_steering(struct walk *walk, uint64_t began, uint64_t *due)
{
	if (walk->code.following != FOLLOW_STEERING || walk->steps - began < *due)
		return;
	steering_choose(&walk->code);
	walk->steps += 2 * walk->code.op_count;
	*due *= 4;
}

static enum replay_outcome search(struct walk *walk, unsigned gap, struct near_match *best)
{
	uint64_t began = walk->steps;
	uint64_t refine_due = 8 * STEPS_BETWEEN_CHECKS;

	while (run_blocks(walk)) {
		enum match match = MATCH_NONE;
		unsigned misses = 0;

		if (walk->block == walk->goal_block)
			match = goal_match(&walk->goal, &walk->machine, walk->vectors_written,
					   walk->code.following != FOLLOW_NONE, &misses);
		if (match == MATCH_EXACT) {
			keep_counts(walk, gap);
			return REPLAY_COUNTED;
		}
		if (match == MATCH_NEAR)
			note_near_match(walk, gap, misses, best);
		if (walk->instructions > walk->instructions_max ||
		    (is_well_past(walk, best) && walk->steps > best->steps + STEPS_AFTER_NEAR))
			return REPLAY_NO_MATCH;
		if (walk_steps(walk) > walk->steps_max ||
		    walk->machine.memory.pages_read > PAGES_MAX)
			return REPLAY_TOO_COSTLY;
		refine_steering(walk, began, &refine_due);
	}
	return why_stopped(walk);
}

/* Changes the way of walking so that the branch that stopped it may be decided, if there is one. */
static bool try_harder(struct walk *walk, unsigned round)
{
	if (walk->doubt & DOUBT_UNKNOWN || walk_steps(walk) > walk->steps_max)
		return false;
	if (!(walk->doubt & DOUBT_SKIPPED))
		return TAKE(walk->may_jump, false);
	if (walk->code.following == FOLLOW_ALL)
		return false;
	walk->code.following = round < STEERING_ROUNDS_MAX ? FOLLOW_STEERING : FOLLOW_ALL;
	steering_choose(&walk->code);
	walk->steps += 2 * walk->code.op_count;
	return true;
}

static bool has_run_arithmetic(const struct code *code)
{
	for (const struct block *block = code->blocks; block < code->blocks + code->block_count;
	     block++)
		for (const struct op *op = block->ops; block->runs && op < block->end; op++)
			if (op->lanes)
				return true;
	return false;
}

enum replay_outcome walk_gap(struct walk *walk, const struct replay_sample *samples, unsigned gap,
			     uint64_t instructions_max)
{
	enum replay_outcome outcome;
	struct near_match best;
	unsigned round = 0;

	goal_set(&walk->goal, &samples[gap], &samples[gap + 1]);
	walk->instructions_max = instructions_max;
	do {
		best = (struct near_match){ 0 };
		start(walk, &samples[gap]);
		walk->goal_block = block_at(walk, samples[gap + 1].address);
		if (!walk->block || !walk->goal_block)
			return REPLAY_TOO_COSTLY;
		outcome = search(walk, gap, &best);
	} while (outcome == REPLAY_UNKNOWN_BRANCH && try_harder(walk, round++));

	walk->waits |=
		walk->machine.pauses >= PAUSES_OF_WAITING && !has_run_arithmetic(&walk->code);
	if (outcome == REPLAY_COUNTED || !best.instructions)
		return outcome;
	if (best.is_ambiguous)
		return REPLAY_AMBIGUOUS;
	/* A near match stands if the search beyond it ran its course. */
	return outcome == REPLAY_NO_MATCH || is_well_past(walk, &best) ? REPLAY_COUNTED : outcome;
}

void walk_ahead(struct walk *walk, const struct replay_sample *sample, uint64_t steps)
{
	uint64_t steps_max = walk_steps(walk) + steps;

	start(walk, sample);
	walk->stays_in_call = false;
	walk->goal_block = NULL;
	walk->instructions_max = UINT32_MAX;
	while (walk->block && run_blocks(walk) && walk_steps(walk) < steps_max &&
	       walk->instructions <= walk->instructions_max)
		continue;
}
