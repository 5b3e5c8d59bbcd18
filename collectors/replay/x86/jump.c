/* Jumps over the passes of a regular loop.
 *
 * Its variables change by a linear rule, so if they change by the same amounts in two passes, they
 * do so in all. The terms of its comparisons then step evenly too, and no flag changes while each
 * term keeps its sign. That gives the number of passes that are sure to go the same way. The last
 * of them is interpreted, and so gives values again to all that a pass works out afresh. */
#include "collectors/replay/x86/walk.h"

#define PASSES_MIN 2 /* A shorter jump is not worth the watching. */
#define WAIT_MAX 2048
#define WAIT_TO_RELEARN 15 /* By then, the loop's blocks are likely to be a rare way round. */

/* Each failure doubles the wait, so short and irregular loops cost next to nothing. */
static void give_up(struct watch *watch)
{
	struct block *head = TAKE(watch->head, NULL);

	head->wait = head->next_wait;
	head->next_wait = MIN(2 * head->next_wait + 1, WAIT_MAX);
	if (watch->is_learning || head->wait >= WAIT_TO_RELEARN)
		watch->loop->block_count = 0;
}

static void note_variables(struct walk *walk)
{
	const struct loop *loop = walk->watch.loop;
	struct value *values = walk->watch.variables[walk->watch.passes];

	for (unsigned place = 0; place < GENERAL_COUNT; place++)
		values[place] = machine_get(&walk->machine, place, 8);
	for (unsigned slot = 0; slot < loop->slot_count; slot++) {
		const struct op *op = loop->slots[slot];
		struct value *value = &values[GENERAL_COUNT + slot];

		*value = machine_address(&walk->machine, op);
		if (loop->courses[GENERAL_COUNT + slot] == COURSE_LINEAR &&
		    !(value->doubt & DOUBT_NO_VALUE))
			*value = memory_load(&walk->machine.memory, value->bits, op->memory_size);
	}
	walk->steps += 2 + loop->slot_count;
}

void jump_watch(struct walk *walk, struct block *head)
{
	struct watch *watch = &walk->watch;
	struct loop *loop = head->loop;

	watch->is_learning = !loop || loop->block_count == 0 || loop->blocks[0] != head;
	if (!loop || loop->blocks[0] != head)
		loop = head->loop = &walk->loops[walk->loops_made++ % WALK_LOOPS];
	watch->head = head;
	watch->loop = loop;
	watch->passes = watch->position = 0;
	if (watch->is_learning) {
		loop->blocks[0] = head;
		loop->block_count = 1;
	} else {
		note_variables(walk);
	}
}

/* How many steps a number can take and keep its sign, where zero is a sign of its own. */
static uint64_t steps_with_sign(int64_t number, int64_t step)
{
	if (step == 0)
		return UINT64_MAX;
	if (number == 0)
		return 0;
	if (step > 0)
		return ((number < 0 ? UINT64_MAX : (uint64_t)INT64_MAX) - number) / step;
	return ((uint64_t)number - (number > 0 ? 1 : (uint64_t)INT64_MIN)) / -(uint64_t)step;
}

static uint64_t passes_the_same_way(const struct watch *watch)
{
	uint64_t passes = UINT64_MAX;

	for (unsigned i = 0; i < watch->loop->block_count; i++) {
		if (watch->loop->branch_courses[i] != COURSE_LINEAR)
			continue;
		for (unsigned term = 0; term < 3; term++) {
			uint64_t last = watch->terms[1][i][term];

			passes =
				MIN(passes, steps_with_sign(last, last - watch->terms[0][i][term]));
		}
	}
	return passes;
}

static bool is_followed(const struct watch *watch, unsigned variable)
{
	return watch->loop->courses[variable] == COURSE_LINEAR &&
	       !(watch->variables[2][variable].doubt & DOUBT_NO_VALUE);
}

static int64_t step_of(const struct watch *watch, unsigned variable)
{
	return (int64_t)(watch->variables[2][variable].bits - watch->variables[1][variable].bits);
}

/* A small value may be kept in 32 bits, where it would wrap. */
static uint64_t passes_without_wrap(uint64_t value, int64_t step)
{
	if (value > UINT32_MAX)
		return UINT64_MAX;
	return step > 0 ? (UINT32_MAX - value) / step : value / -(uint64_t)step;
}

/* The goal cannot be in this run of the loop if a register that the loop leaves alone differs. */
static bool may_hold_goal(const struct walk *walk)
{
	const struct loop *loop = walk->watch.loop;
	bool holds_block = false;

	for (unsigned i = 0; i < loop->block_count; i++)
		holds_block |= loop->blocks[i] == walk->goal_block;
	for (unsigned place = 0; holds_block && place < GENERAL_COUNT; place++) {
		struct value value = machine_get(&walk->machine, place, 8);

		if (!(loop->generals_written >> place & 1) && !value.doubt &&
		    value.bits != walk->goal.generals[place])
			return false;
	}
	return holds_block;
}

/* The goal is in the middle of a pass, where the variable may or may not have taken its step. */
static uint64_t passes_before_goal(const struct walk *walk, unsigned variable, int64_t step)
{
	uint64_t wanted = 0;

	if (variable < GENERAL_COUNT) {
		wanted = walk->goal.generals[variable];
	} else {
		const struct op *op = walk->watch.loop->slots[variable - GENERAL_COUNT];

		if (!goal_stack_value(&walk->goal, op->last_address, op->memory_size, &wanted))
			return UINT64_MAX;
	}

	uint64_t distance = wanted - walk->watch.variables[2][variable].bits;
	/* A value that it has passed comes out as very far ahead. */
	uint64_t passes = step > 0 ? distance / step : -distance / -(uint64_t)step;

	return passes ? passes - 1 : 0;
}

/* How many more passes are sure to be like the two that were watched, and not to meet the goal. */
static uint64_t like_passes(const struct walk *walk)
{
	const struct watch *watch = &walk->watch;
	uint64_t passes = passes_the_same_way(watch);
	bool near_goal = may_hold_goal(walk);

	for (unsigned i = 0; i < GENERAL_COUNT + watch->loop->slot_count; i++) {
		int64_t step = step_of(watch, i);

		if (!is_followed(watch, i))
			continue;
		if (watch->variables[1][i].bits - watch->variables[0][i].bits != (uint64_t)step)
			return 0;
		if (step)
			passes =
				MIN(passes, passes_without_wrap(watch->variables[2][i].bits, step));
		if (step && near_goal)
			passes = MIN(passes, passes_before_goal(walk, i, step));
	}
	return passes;
}

/* Stores at irregular places in the stack could hit anything there. */
static bool scatters_over_stack(const struct walk *walk)
{
	LOOP_FOREACH_VISITED(op, walk->watch.loop)
		if (op->access & ACCESS_STORES && op->address_course == COURSE_IRREGULAR &&
		    memory_in_stack(&walk->machine.memory, op->last_address, 1))
			return true;
	return false;
}

static void jump_op(struct walk *walk, struct op *op, uint64_t passes)
{
	op->varying += op->last_lanes_off * passes;
	if (!op_uses_memory(op) || op->address_course == COURSE_IRREGULAR)
		return;

	uint64_t step = op->last_address - op->address_before;
	bool falls = (int64_t)step < 0;
	uint64_t lowest = op->last_address + step * (falls ? passes : 1);
	uint64_t size = (falls ? -step : step) * (passes - 1) + op->memory_size;

	if (op->access & ACCESS_STORES)
		memory_forget_stack(&walk->machine.memory, lowest, size, DOUBT_JUMPED);
	if (walk->code.visits_memory)
		footprint_add(&walk->footprint, lowest, size);
	op->last_address += step * passes;
	op->address_before += step * passes;
}

static void jump_variable(struct walk *walk, unsigned variable, uint64_t passes)
{
	const struct watch *watch = &walk->watch;
	struct value value = watch->variables[2][variable];

	value.bits += step_of(watch, variable) * passes;
	if (variable < GENERAL_COUNT) {
		if (watch->loop->courses[variable] == COURSE_IRREGULAR)
			value.doubt |= DOUBT_JUMPED;
		machine_put(&walk->machine, variable, 8, value);
	} else if (is_followed(watch, variable)) {
		const struct op *op = watch->loop->slots[variable - GENERAL_COUNT];

		memory_store(&walk->machine.memory, op->last_address, op->memory_size, value);
	}
}

static void jump(struct walk *walk, uint64_t passes)
{
	const struct loop *loop = walk->watch.loop;

	LOOP_FOREACH_VISITED(op, loop)
		jump_op(walk, op, passes);
	for (unsigned i = 0; i < GENERAL_COUNT + loop->slot_count; i++)
		jump_variable(walk, i, passes);
	machine_forget_vectors(&walk->machine, loop->vectors_written,
			       walk->code.following == FOLLOW_NONE ? DOUBT_SKIPPED : DOUBT_JUMPED);
	for (unsigned i = 0; i < loop->block_count; i++) {
		struct block *block = loop->blocks[i];

		block->runs += passes;
		if (block->taken == loop->blocks[(i + 1) % loop->block_count])
			block->times_taken += passes;
		walk->steps += block->steps;
	}
	walk->instructions += passes * loop->instructions;
}

static void try_jump(struct walk *walk)
{
	struct watch *watch = &walk->watch;
	uint64_t passes = like_passes(walk);
	uint64_t left = walk->instructions_max - MIN(walk->instructions, walk->instructions_max);

	walk->steps += GENERAL_COUNT + watch->loop->slot_count;
	/* Nothing steps, so only another thread can end it. */
	walk->waits |= passes == UINT64_MAX && !watch->loop->has_arithmetic;
	if (passes <= PASSES_MIN || scatters_over_stack(walk)) {
		give_up(watch);
		return;
	}
	jump(walk, MIN(passes - 1, left / watch->loop->instructions + 1));
	TAKE(watch->head, NULL)->next_wait = 0;
}

static bool has_block(const struct loop *loop, const struct block *block)
{
	for (unsigned i = 0; i < loop->block_count; i++)
		if (loop->blocks[i] == block)
			return true;
	return false;
}

static void learn(struct walk *walk, struct block *next)
{
	struct watch *watch = &walk->watch;
	struct loop *loop = watch->loop;

	if (next != watch->head) {
		if (loop->block_count == LOOP_BLOCKS_MAX || has_block(loop, next))
			give_up(watch);
		else
			loop->blocks[loop->block_count++] = next;
		return;
	}
	loop_analyse(loop);
	walk->steps += 4 * loop->instructions;
	if (loop->is_regular) {
		watch->is_learning = false;
		note_variables(walk);
	} else {
		/* It may be regular by another way round, but seldom is. */
		watch->head->next_wait = MAX(watch->head->next_wait, WAIT_TO_RELEARN);
		give_up(watch);
	}
}

void jump_follow(struct walk *walk, struct block *next)
{
	struct watch *watch = &walk->watch;
	const struct loop *loop = watch->loop;

	if (watch->is_learning) {
		learn(walk, next);
		return;
	}
	memcpy(watch->terms[watch->passes][watch->position], walk->machine.flags.terms,
	       sizeof(walk->machine.flags.terms));
	watch->position = watch->position + 1 < loop->block_count ? watch->position + 1 : 0;
	if (next != loop->blocks[watch->position]) {
		give_up(watch);
	} else if (watch->position == 0) {
		watch->passes++;
		note_variables(walk);
		if (watch->passes == 2)
			try_jump(walk);
	}
}
