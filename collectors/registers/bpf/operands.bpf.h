/* Copies the operands in memory of the instructions at which an x86-64 task was interrupted. */
#pragma once

#include "slot.bpf.h"

/* Returns whether to go on. Not static, so that the verifier checks it once and not for each step.
 */
__noinline int copy_next_operand(void)
{
	struct slot *slot = find_slot();

	if (!slot || !operand_walk_step(&slot->walk))
		return false;

	struct memory_operands *memory = &slot->record.memory;
	__u64 count = memory->count, size = *(volatile __u32 *)&slot->walk.found_size;

	if (count >= MEMORY_OPERANDS_MAX)
		return false;

	struct memory_operand *operand = &memory->each[count];

	if (size > sizeof(operand->bytes))
		return false;
	operand->address = slot->walk.found_address;
	operand->at = slot->walk.found_at;
	operand->size = size;
	if (bpf_probe_read_user(operand->bytes, size, (void *)slot->walk.found_address) == 0)
		memory->count += operand->size > 0;
	return true;
}

static __always_inline void copy_operands(struct slot *slot)
{
	struct record *record = &slot->record;

	record->memory.count = 0;
	if (!HAS_MEMORY_OPERANDS || record->head.compat ||
	    bpf_probe_read_user(slot->walk.code, WALK_CODE_BYTES, (void *)record->address) < 0)
		return;

	bpf_probe_read_kernel(slot->regs, sizeof(slot->regs), slot->user_regs);
	order_for_dwarf(slot->regs, slot->general);
	operand_walk_begin(&slot->walk, slot->general, record->address, WALK_CODE_BYTES);
	for (int i = 0; i < WALK_STEPS_MAX && copy_next_operand(); i++)
		;
}
