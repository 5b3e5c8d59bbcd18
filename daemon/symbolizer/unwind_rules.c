#include "daemon/symbolizer/unwind_rules.h"

static bool start_from(uint64_t base, uint64_t offset, struct unwind_value *value)
{
	*value = (struct unwind_value){ .base = (uint8_t)base, .offset = (int32_t)offset };
	return base < UNWIND_REGISTERS && (uint64_t)value->offset == offset;
}

static bool add(uint64_t number, struct unwind_value *value)
{
	if (value->loaded)
		return !__builtin_add_overflow(value->addend, (int64_t)number, &value->addend);
	return !__builtin_add_overflow(value->offset, (int64_t)number, &value->offset);
}

/* Returns false if it has been loaded once already, which is all that a rule can express. */
static bool load(struct unwind_value *value)
{
	if (value->loaded)
		return false;
	value->loaded = true;
	return true;
}

/* Compilers, signal frames and assembly that realigns its stack need no more than these. */
static bool apply(const Dwarf_Op *op, struct unwind_value *value)
{
	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		*value = (struct unwind_value){ .base = BASE_CFA };
		return true;
	case DW_OP_breg0 ... DW_OP_breg31:
		return start_from(op->atom - DW_OP_breg0, op->number, value);
	case DW_OP_bregx:
		return start_from(op->number, op->number2, value);
	case DW_OP_regx:
		return start_from(op->number, 0, value);
	case DW_OP_plus_uconst:
		return add(op->number, value);
	case DW_OP_deref:
		return load(value);
	default:
		return op->atom == DW_OP_stack_value;
	}
}

static bool translate(const Dwarf_Op ops[], size_t count, struct unwind_value *ret)
{
	*ret = (struct unwind_value){ .base = BASE_NONE };
	for (size_t i = 0; i < count; i++)
		if (!apply(&ops[i], ret))
			return false;
	return true;
}

static bool find_register(Dwarf_Frame *frame, int number, struct unwind_value *ret)
{
	Dwarf_Op room[3], *ops;
	size_t count;

	if (dw.frame_register(frame, number, room, &ops, &count) != 0 ||
	    !translate(ops, count, ret))
		return false;
	if (count == 0) /* No operations at all mean "unchanged", and an empty list "undefined". */
		return ops || start_from((uint64_t)number, 0, ret);

	uint8_t last = ops[count - 1].atom;
	return last == DW_OP_stack_value || last == DW_OP_regx || load(ret);
}

static void translate_frame(Dwarf_Frame *frame, struct unwind_rule *ret)
{
	bool interrupted = false;
	Dwarf_Op *ops;
	size_t count;

	if (dw.frame_cfa(frame, &ops, &count) != 0 || count == 0 ||
	    !translate(ops, count, &ret->cfa) ||
	    !find_register(frame, dw.frame_info(frame, NULL, NULL, &interrupted),
			   &ret->return_address))
		return;

	/* An undefined register is taken to be unchanged: libdw says so of an untouched rbx. */
	for (int i = 0; i < UNWIND_REGISTERS; i++)
		if (!find_register(frame, i, &ret->registers[i]))
			ret->registers[i].base = BASE_NONE;
		else if (ret->registers[i].base == BASE_NONE)
			ret->registers[i].base = (uint8_t)i;
	ret->interrupted = interrupted;
	ret->found = true;
}

void unwind_rule_find(Dwarf_CFI *cfi, uint64_t address, struct unwind_stretch *ret)
{
	CLEANUP(freep) Dwarf_Frame *frame = NULL;

	*ret = (struct unwind_stretch){ 0 };
	if (dw.cfi_addrframe(cfi, address, &frame) != 0)
		return;
	/* libdw's start is too early after DW_CFA_restore_state, which restores it too. */
	ret->start = address;
	dw.frame_info(frame, NULL, &ret->end, NULL);
	translate_frame(frame, &ret->rule);
}
