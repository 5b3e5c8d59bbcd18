/* Instructions that are not played here can leave a wrong value in a register, but only in one
 * that the function restores or its caller does not rely on. */
#include "daemon/resolver/unwind/epilogue.h"

#define BITS(instruction, low, count) ((instruction) >> (low) & ((1U << (count)) - 1))

static int64_t signed_bits(uint32_t instruction, unsigned low, unsigned count)
{
	int64_t sign = INT64_C(1) << (count - 1);

	return (BITS(instruction, low, count) ^ sign) - sign;
}

/* ldp, stp, ldr and str. indexing is 1 if the base moves afterwards, and 3 if it does before. */
static void transfer(struct path *path, uint32_t instruction, int64_t offset, unsigned indexing,
		     unsigned words)
{
	struct word *registers = path->machine.registers,
		    *base = &registers[BITS(instruction, 5, 5)];
	struct word address = word_plus(*base, indexing == 1 ? 0 : offset);

	if (indexing & 1)
		*base = word_plus(*base, offset);
	for (unsigned i = 0; i < words; i++, address.value += 8) {
		unsigned number = BITS(instruction, 10 * i, 5);

		if (number == ARM64_SP) /* Here it is the zero register. */
			continue;
		if (BITS(instruction, 22, 1))
			registers[number] = path_load(path, address);
		else
			path_store(path, address, registers[number]);
	}
}

static void transfer_pair(struct path *path, uint32_t instruction)
{
	unsigned size = BITS(instruction, 30, 2), is_vector = BITS(instruction, 26, 1);
	int64_t bytes = is_vector ? 4 << size : 4 << size / 2;

	transfer(path, instruction, signed_bits(instruction, 15, 7) * bytes,
		 BITS(instruction, 23, 2), !is_vector && size == 2 ? 2 : 0);
}

static void play(struct path *path, uint32_t instruction)
{
	struct word *registers = path->machine.registers;
	struct word *target = &registers[BITS(instruction, 0, 5)];
	struct word first = registers[BITS(instruction, 5, 5)];
	struct word second = registers[BITS(instruction, 16, 5)];
	bool subtracts = BITS(instruction, 30, 1);

	if ((instruction & 0x3a000000) == 0x28000000) {
		transfer_pair(path, instruction);
	} else if ((instruction & 0x3b200000) == 0x38000000) { /* With 9 bits of offset. */
		transfer(path, instruction, signed_bits(instruction, 12, 9),
			 BITS(instruction, 10, 2), (instruction & 0xc4800000) == 0xc0000000);
	} else if ((instruction & 0xff800000) == 0xf9000000) { /* With 12. */
		transfer(path, instruction, (int64_t)BITS(instruction, 10, 12) * 8, 0, 1);
	} else if ((instruction & 0xbf800000) == 0x91000000) { /* add, sub, and mov with sp. */
		int64_t number = BITS(instruction, 10, 12) << (12 * BITS(instruction, 22, 1));

		*target = word_plus(first, subtracts ? -number : number);
	} else if ((instruction & 0xbfe0fc00) == 0x8b206000) { /* add and sub of a register. */
		*target = (struct word){ first.value + (subtracts ? -second.value : second.value),
					 first.known && second.known };
	} else if (target == &registers[ARM64_SP]) {
		/* The moves below would write to the zero register. "and" aligns the stack. */
		target->known &= (instruction & 0xff800000) != 0x92000000;
	} else if ((instruction & 0xffe0ffe0) == 0xaa0003e0) { /* mov */
		*target = second;
	} else if ((instruction & 0xffe00000) == 0xd2800000) { /* movz */
		*target = (struct word){ BITS(instruction, 5, 16), true };
	}
}

enum step arm64_step(struct path *path, uint32_t instruction)
{
	struct machine *machine = &path->machine;
	struct word *link = &machine->registers[ARM64_LR];
	uint64_t here = machine->address;

	machine->address += 4;

	if (instruction == 0xd65f03c0 || (instruction & 0xfffffbff) == 0xd65f0bff) { /* ret */
		machine->address = without_signature(link->value);
		return link->known ? STEP_RETURNED : STEP_LOST;
	}
	if (arm64_is_call(instruction))
		link->known = false;
	else if ((instruction & 0xfe000000) == 0xd6000000 ||			     /* br */
		 (instruction & 0xffe0001f) == 0xd4200000 || instruction >> 16 == 0) /* brk, udf */
		return STEP_LOST;
	else if ((instruction & 0xfc000000) == 0x14000000) /* b */
		machine->address = here + (uint64_t)signed_bits(instruction, 0, 26) * 4;
	else if ((instruction & 0xff000000) == 0x54000000 || /* b.cond, cbz */
		 (instruction & 0x7e000000) == 0x34000000)
		path_branch(path, here + (uint64_t)signed_bits(instruction, 5, 19) * 4);
	else if ((instruction & 0x7e000000) == 0x36000000) /* tbz */
		path_branch(path, here + (uint64_t)signed_bits(instruction, 5, 14) * 4);
	else
		play(path, instruction);
	return STEP_ON;
}

/* bl, or blr with or without a key. */
bool arm64_is_call(uint32_t instruction)
{
	return (instruction & 0xfc000000) == 0x94000000 || (instruction & 0xfefff000) == 0xd63f0000;
}
