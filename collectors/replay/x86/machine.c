/* Starts the machine from a sample, and runs instructions whose results are not worked out. */
#include "collectors/replay/x86/machine.h"

uint64_t sample_general(const struct replay_sample *sample, unsigned place)
{
	static const uint8_t dwarf_numbers[] = { 0, 2, 1, 3, 7, 6, 4, 5 };

	return sample->general[place < ARRAY_LEN(dwarf_numbers) ? dwarf_numbers[place] : place];
}

static unsigned flags_from_rflags(uint64_t rflags)
{
	return (rflags & 1) * FLAG_CARRY | (rflags >> 2 & 1) * FLAG_PARITY |
	       (rflags >> 6 & 1) * FLAG_ZERO | (rflags >> 7 & 1) * FLAG_SIGN |
	       (rflags >> 11 & 1) * FLAG_OVERFLOW;
}

static void take_vectors(struct machine *machine, const struct vector_registers *registers,
			 uint8_t doubt)
{
	for (unsigned i = 0; i < VECTOR_REGISTERS; i++) {
		struct vector *vector = &machine->vectors[i];

		memset(vector->doubts, DOUBT_UNKNOWN, VECTOR_BYTES);
		if (registers && i < registers->vector_count) {
			memcpy(vector->bytes, registers->vectors[i], VECTOR_BYTES);
			memset(vector->doubts, doubt, MIN(registers->vector_bytes, VECTOR_BYTES));
		}
	}
	for (unsigned i = 0; i < MASK_REGISTERS; i++)
		machine->masks[i] = registers && i < registers->mask_count
					    ? (struct value){ registers->masks[i], doubt }
					    : (struct value){ 0, DOUBT_UNKNOWN };
	machine->skipped_vectors = 0;
	machine->masks_of_data = 0;
}

void machine_rewind(struct machine *machine, const struct replay_sample *sample,
		    const struct vector_registers *later)
{
	memset(machine->doubts, 0, sizeof(machine->doubts));
	for (unsigned place = 0; place < GENERAL_COUNT; place++)
		machine->integers[place] = sample_general(sample, place);
	machine_put(machine, PLACE_FS, 8,
		    (struct value){ sample->thread_pointer,
				    sample->thread_pointer ? 0 : DOUBT_UNKNOWN });
	machine_put(machine, PLACE_PROBABLY_ZERO, 8, (struct value){ 0, DOUBT_PROBABLE });
	machine_put(machine, PLACE_GS, 8, (struct value){ 0, DOUBT_UNKNOWN });
	flags_set(&machine->flags, flags_from_rflags(sample->flags), 0);
	machine->pauses = machine->outside_passed = 0;
	take_vectors(machine, sample->registers ?: later, sample->registers ? 0 : DOUBT_PROBABLE);
	memory_rewind(&machine->memory, sample, machine->integers[PLACE_RSP]);
}

void machine_forget_vectors(struct machine *machine, uint64_t written, uint8_t doubt)
{
	if (doubt == DOUBT_SKIPPED) {
		machine->skipped_vectors |= (uint32_t)written;
	} else {
		machine->skipped_vectors &= ~(uint32_t)written;
		for (uint32_t left = written; left; left &= left - 1)
			memset(machine->vectors[__builtin_ctz(left)].doubts, doubt, VECTOR_BYTES);
	}
	for (uint32_t left = written >> VECTOR_REGISTERS; left; left &= left - 1)
		machine->masks[__builtin_ctz(left)].doubt = doubt;
}

void run_without_values(struct machine *machine, struct op *op, uint8_t doubt)
{
	for (unsigned left = op->generals_written; left; left &= left - 1)
		machine_put(machine, __builtin_ctz(left), 8, (struct value){ 0, doubt });
	if (op->flags != FLAGS_KEPT)
		machine->flags.doubt = doubt;
	if (op->flags == FLAGS_SET)
		machine->flags.carry_doubt = doubt;
	machine_forget_vectors(machine, op->vectors_written, doubt);
	if (op->access & ACCESS_STORES && op_uses_memory(op) &&
	    !(machine->address_doubt & DOUBT_NO_VALUE))
		memory_forget_stack(&machine->memory, op->last_address, op->memory_size, doubt);
}
