/* Every variable that the loop writes is first supposed to be linear. A pass is then run on
 * courses instead of values, again and again, until no more variables turn out irregular. */
#include "collectors/replay/x86/loop.h"
#include "collectors/replay/x86/machine.h"

/* The courses at a point in a pass. */
struct pass {
	struct loop *loop;
	uint8_t courses[LOOP_VARIABLES_MAX];
	enum course flags;
	enum course carry;
	bool masks_vary; /* A mask is made from integers that change. */
};

static bool has_fixed_address(const struct loop *loop, const struct op *op)
{
	return op_uses_memory(op) && !(op->access & ACCESS_BY_LANE) &&
	       !(op_address_generals(op) & loop->generals_written);
}

static bool overlap(const struct op *a, const struct op *b)
{
	uint64_t distance = (uint64_t)a->displacement - (uint64_t)b->displacement;

	return a->base == b->base && a->index == b->index &&
	       (distance < b->memory_size || -distance < a->memory_size);
}

static bool coincide(const struct op *a, const struct op *b)
{
	return a->displacement == b->displacement && a->memory_size == b->memory_size;
}

/* The first slot that an op's memory overlaps, or -1. */
static int slot_of(const struct loop *loop, const struct op *op)
{
	if (has_fixed_address(loop, op))
		for (unsigned slot = 0; slot < loop->slot_count; slot++)
			if (overlap(op, loop->slots[slot]))
				return (int)slot;
	return -1;
}

static void find_slots(struct loop *loop)
{
	LOOP_FOREACH_OP(op, loop) {
		if (!(op->access & ACCESS_STORES) || !has_fixed_address(loop, op) ||
		    slot_of(loop, op) >= 0)
			continue;
		if (loop->slot_count == LOOP_SLOTS_MAX)
			loop->is_regular = false;
		else
			loop->slots[loop->slot_count++] = op;
	}
}

static enum course less_regular(enum course a, enum course b)
{
	if (a == COURSE_IRREGULAR || b == COURSE_IRREGULAR)
		return COURSE_IRREGULAR;
	return a == COURSE_LINEAR || b == COURSE_LINEAR ? COURSE_LINEAR : COURSE_CONSTANT;
}

static enum course course_of(const struct pass *pass, unsigned place)
{
	return place < GENERAL_COUNT ? pass->courses[place] : COURSE_CONSTANT;
}

static enum course address_course(const struct pass *pass, const struct op *op)
{
	if (op->access & ACCESS_BY_LANE)
		return COURSE_IRREGULAR;
	return less_regular(course_of(pass, op->base), course_of(pass, op->index));
}

/* For an operation that does not keep linear values linear. */
static enum course scrambled(enum course course)
{
	return course == COURSE_CONSTANT ? COURSE_CONSTANT : COURSE_IRREGULAR;
}

static enum course loaded_course(const struct pass *pass, const struct op *op, int slot)
{
	if (!(op->access & ACCESS_LOADS))
		return COURSE_CONSTANT;
	if (slot < 0)
		return scrambled(op->address_course);
	return coincide(op, pass->loop->slots[slot]) ? pass->courses[GENERAL_COUNT + slot]
						     : COURSE_IRREGULAR;
}

static enum course inputs_course(const struct pass *pass, const struct op *op, enum course loaded)
{
	enum course course = loaded;

	for (unsigned left = op->generals_read; left; left &= left - 1)
		course = less_regular(course, course_of(pass, __builtin_ctz(left)));
	if (op->reads_flags)
		course = less_regular(course, less_regular(pass->flags, pass->carry));
	return op->vectors_read & pass->loop->vectors_written ? COURSE_IRREGULAR : course;
}

/* Wrapping at 32 bits is not linear, but the jump stops short of it. */
static bool keeps_linear(const struct pass *pass, const struct op *op, enum course loaded)
{
	enum course a = op->a == PLACE_MEMORY ? loaded : course_of(pass, op->a);
	enum course b = op->b == PLACE_MEMORY ? loaded : course_of(pass, op->b);

	switch (op->kind) {
	case OP_MOVE:
	case OP_SIGN_EXTEND:
	case OP_ADDRESS:
	case OP_ADD:
	case OP_SUBTRACT:
		return op->from_size >= 4;
	case OP_MULTIPLY:
		return op->size >= 4 && (a == COURSE_CONSTANT || b == COURSE_CONSTANT);
	case OP_SHIFT_LEFT:
		return op->size >= 4 && b == COURSE_CONSTANT;
	case OP_AND:
	case OP_OR:
		return op->size >= 4 && op->a == op->b;
	default:
		return false;
	}
}

static enum course result_course(const struct pass *pass, const struct op *op, enum course loaded)
{
	enum course inputs = inputs_course(pass, op, loaded);

	if (op->kind == OP_ADDRESS)
		inputs = address_course(pass, op);
	else if (op->kind == OP_UNKNOWN || op->kind == OP_READ_COUNTER || op->kind == OP_POP)
		inputs = COURSE_IRREGULAR;
	return keeps_linear(pass, op, loaded) ? inputs : scrambled(inputs);
}

static void pass_op(struct pass *pass, struct op *op)
{
	int slot = slot_of(pass->loop, op);

	op->address_course = address_course(pass, op);

	enum course result = result_course(pass, op, loaded_course(pass, op, slot));
	bool is_partial = !op->is_vector && op->size < 4;

	for (unsigned left = op->generals_written; left; left &= left - 1) {
		uint8_t *course = &pass->courses[__builtin_ctz(left)];

		*course = is_partial ? scrambled(less_regular(*course, result)) : result;
	}
	if (slot >= 0 && op->access & ACCESS_STORES)
		pass->courses[GENERAL_COUNT + slot] =
			!op->is_vector && coincide(op, pass->loop->slots[slot]) ? result
										: COURSE_IRREGULAR;
	if (op->flags)
		pass->flags = op->kind == OP_MULTIPLY || op->kind == OP_SHIFT_LEFT
				      ? scrambled(result)
				      : result;
	if (op->flags == FLAGS_SET)
		pass->carry = pass->flags;
	else if (op->flags)
		pass->carry = scrambled(pass->carry);
	if (op->kind == OP_MASK && (op->generals_read || op->access & ACCESS_LOADS))
		pass->masks_vary |= result != COURSE_CONSTANT;
}

static enum course branch_course(const struct pass *pass, const struct flow *flow)
{
	if (flow->ending != ENDS_BRANCH)
		return COURSE_CONSTANT;
	if (condition_uses_parity(flow->condition))
		return scrambled(pass->flags);
	return condition_uses_carry(flow->condition) ? less_regular(pass->flags, pass->carry)
						     : pass->flags;
}

/* Returns whether a variable has turned out irregular. */
static bool run_pass(struct loop *loop, struct pass *pass)
{
	bool changed = false;

	*pass = (struct pass){ loop, .flags = COURSE_IRREGULAR, .carry = COURSE_IRREGULAR };
	memcpy(pass->courses, loop->courses, sizeof(pass->courses));
	for (unsigned i = 0; i < loop->block_count; i++) {
		for (struct op *op = loop->blocks[i]->ops; op < loop->blocks[i]->end; op++)
			pass_op(pass, op);
		loop->branch_courses[i] = branch_course(pass, &loop->blocks[i]->flow);
	}
	for (unsigned i = 0; i < GENERAL_COUNT + loop->slot_count; i++) {
		if (pass->courses[i] == COURSE_IRREGULAR && loop->courses[i] != COURSE_IRREGULAR) {
			loop->courses[i] = COURSE_IRREGULAR;
			changed = true;
		}
	}
	return changed;
}

/* These reach memory in ways that the analysis does not see, or do work that varies. */
static bool has_hidden_effects(const struct op *op)
{
	return op->kind == OP_PUSH || op->kind == OP_POP || op->kind == OP_LEAVE ||
	       op->kind == OP_COPY_STRING || op->kind == OP_FILL_STRING;
}

/* Returns whether it has arithmetic under a mask. */
static bool survey(struct loop *loop)
{
	bool masked = false;

	loop->slot_count = loop->instructions = 0;
	loop->generals_written = 0;
	loop->vectors_written = 0;
	loop->has_arithmetic = loop->calls = false;
	loop->is_regular = true;
	LOOP_FOREACH_OP(op, loop) {
		loop->instructions++;
		loop->generals_written |= op->generals_written;
		loop->vectors_written |= op->vectors_written;
		loop->has_arithmetic |= op->lanes > 0;
		loop->calls |= op->kind == OP_CALL;
		loop->is_regular &= !has_hidden_effects(op) &&
				    (op->to != PLACE_TARGET || op->kind == OP_NOTHING);
		masked |= op->lanes && op->write_mask;
	}
	return masked;
}

void loop_analyse(struct loop *loop)
{
	bool masked = survey(loop);
	struct pass pass;

	find_slots(loop);
	for (unsigned i = 0; i < LOOP_VARIABLES_MAX; i++)
		loop->courses[i] = i < GENERAL_COUNT && !(loop->generals_written >> i & 1)
					   ? COURSE_CONSTANT
					   : COURSE_LINEAR;
	while (run_pass(loop, &pass))
		continue;

	loop->is_regular &= !(masked && pass.masks_vary);
	for (unsigned i = 0; i < loop->block_count; i++)
		loop->is_regular &= loop->branch_courses[i] != COURSE_IRREGULAR &&
				    loop->blocks[i]->flow.ending != ENDS_SYSTEM_CALL;
}
