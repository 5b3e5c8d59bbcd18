/* Each step has three ways, the surest first: the file's unwind rule, the function's own epilogue,
 * and a search of the stack for a return address. */
#include "daemon/resolver/unwind/unwind.h"

#include "daemon/resolver/unwind/epilogue.h"

#define EFFORT_MAX 65536
#define RULE_EFFORT 16
#define SAVED_WORDS 8 /* How far below a return address the frame pointer is looked for. */
#define CONVINCING 4  /* So many steps by rule, up to the end of the copy, are no accident. */

enum result { STEPPED, OUTERMOST, PAST_THE_COPY, NO_RULE };

struct position {
	struct machine machine;
	bool after_call;
};

static unsigned stack_pointer(const struct unwinding *unwinding)
{
	return unwinding->isa == ISA_ARM64 ? ARM64_SP : X86_RSP;
}

/* A call can be its function's last instruction, so the next address may be another's. */
static uint64_t address_within(const struct position *position)
{
	return position->machine.address - position->after_call;
}

static struct word evaluate(const struct unwinding *unwinding, const struct machine *machine,
			    struct word cfa, struct unwind_value value)
{
	struct word base = value.base < UNWIND_REGISTERS ? machine->registers[value.base]
			   : value.base == BASE_CFA	 ? cfa
							 : UNKNOWN_WORD;
	struct word sum = word_plus(base, value.offset);

	return value.loaded ? word_plus(stack_word(unwinding->stack, sum), value.addend) : sum;
}

static enum result step_by_rule(struct unwinding *unwinding, struct position *position)
{
	const struct code_source *code = unwinding->code;
	const struct machine *callee = &position->machine;
	const struct unwind_rule *rule =
		(unwinding->effort_left -= RULE_EFFORT) > 0
			? code->rule_at(code->context, address_within(position))
			: NULL;
	if (!rule)
		return NO_RULE;
	if (rule->return_address.base == BASE_NONE)
		return OUTERMOST;

	struct word cfa = evaluate(unwinding, callee, UNKNOWN_WORD, rule->cfa);
	struct word target = evaluate(unwinding, callee, cfa, rule->return_address);
	struct position caller = { .machine.address = target.value,
				   .after_call = !rule->interrupted };
	uint64_t sp = callee->registers[stack_pointer(unwinding)].value;

	/* Only arm64's innermost function can be without a frame. */
	if (!cfa.known || (!rule->interrupted && cfa.value < sp + position->after_call))
		return NO_RULE;
	if (!target.known)
		return PAST_THE_COPY;
	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		caller.machine.registers[i] = evaluate(unwinding, callee, cfa, rule->registers[i]);
	caller.machine.registers[stack_pointer(unwinding)] = cfa;
	if (unwinding->isa == ISA_ARM64)
		caller.machine.address = without_signature(target.value);
	if (!code->holds(code->context, address_within(&caller)))
		return NO_RULE;
	*position = caller;
	return STEPPED;
}

static bool step_by_epilogue(struct unwinding *unwinding, struct position *position)
{
	unsigned sp = stack_pointer(unwinding);
	struct machine caller = position->machine;

	if (!epilogue_follow(unwinding, &caller) || !caller.registers[sp].known ||
	    caller.registers[sp].value <
		    position->machine.registers[sp].value + position->after_call)
		return false;
	*position = (struct position){ caller, true };
	return true;
}

static bool leads_outwards(struct unwinding *unwinding, struct position position)
{
	enum result result;
	unsigned steps = 0;

	while ((result = step_by_rule(unwinding, &position)) == STEPPED)
		steps++;
	return result == OUTERMOST ? steps > 0 : result == PAST_THE_COPY && steps >= CONVINCING;
}

/* The frame pointer is as the function has it, or is among the registers that it saved. */
static bool try_return_slot(struct unwinding *unwinding, struct word slot,
			    struct position *position)
{
	struct position caller = { position->machine, true };
	struct word *frame_pointer =
		&caller.machine.registers[unwinding->isa == ISA_ARM64 ? ARM64_FP : X86_RBP];

	caller.machine.address = stack_word(unwinding->stack, slot).value;
	caller.machine.registers[stack_pointer(unwinding)] = word_plus(slot, 8);
	if (!is_return_address(unwinding, caller.machine.address))
		return false;
	for (int64_t below = 0; below <= SAVED_WORDS; below++) {
		if (below > 0)
			*frame_pointer = stack_word(unwinding->stack, word_plus(slot, -8 * below));
		if ((below == 0 || frame_pointer->value - slot.value < CAPTURE_STACK_BYTES) &&
		    leads_outwards(unwinding, caller)) {
			*position = caller;
			return true;
		}
	}
	return false;
}

static bool step_by_search(struct unwinding *unwinding, struct position *position)
{
	for (struct word slot = position->machine.registers[stack_pointer(unwinding)];
	     stack_word(unwinding->stack, slot).known && unwinding->effort_left-- > 0;
	     slot.value += 8)
		if (try_return_slot(unwinding, slot, position))
			return true;
	return false;
}

void unwind(enum isa isa, const struct captured_stack *stack, const struct code_source *code,
	    struct native_stack *ret)
{
	struct unwinding unwinding = { isa, stack, code, EFFORT_MAX };
	struct position position = { .machine.address = stack->address };
	bool guessed = false, searched = false;

	for (size_t i = 0; i < UNWIND_REGISTERS; i++)
		position.machine.registers[i] = (struct word){ stack->general[i], true };
	ret->complete = false;
	for (ret->count = 0; ret->count < NATIVE_FRAMES_MAX;) {
		/* A search can find what an earlier call left behind, and all after it is in doubt.
		 */
		ret->frames[ret->count++] =
			(struct native_frame){ address_within(&position), guessed || searched };

		enum result result = step_by_rule(&unwinding, &position);
		ret->complete = result == OUTERMOST;
		if (result == OUTERMOST || result == PAST_THE_COPY)
			return;
		guessed = result == NO_RULE;
		if (guessed && !step_by_epilogue(&unwinding, &position)) {
			if (!step_by_search(&unwinding, &position))
				return;
			searched = true;
		}
	}
}
