#include "daemon/resolver/unwind/epilogue.h"

#include <Zydis/Zydis.h>

#define CALL_CLOBBERS 0x0f37 /* rax, rdx, rcx, rsi, rdi and r8 to r11. */

/* The general register that holds this one, or NULL. */
static struct word *find_register(struct path *path, ZydisRegister part)
{
	static const uint8_t dwarf_numbers[] = { 0, 2, 1,  3,  7,  6,  4,  5,
						 8, 9, 10, 11, 12, 13, 14, 15 };
	size_t index = (size_t)ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part) -
		       ZYDIS_REGISTER_RAX;

	return index < ARRAY_LEN(dwarf_numbers) ? &path->machine.registers[dwarf_numbers[index]]
						: NULL;
}

static struct word address_of(struct path *path, const ZydisDecodedOperand *operand)
{
	const struct word *base = find_register(path, operand->mem.base);

	return base && operand->mem.index == ZYDIS_REGISTER_NONE
		       ? word_plus(*base, operand->mem.disp.value)
		       : UNKNOWN_WORD;
}

static struct word get(struct path *path, const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		return (struct word){ operand->imm.value.u, true };
	if (operand->size != 64)
		return UNKNOWN_WORD;
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY)
		return path_load(path, address_of(path, operand));

	const struct word *word = find_register(path, operand->reg.value);
	return word ? *word : UNKNOWN_WORD;
}

static void set(struct path *path, const ZydisDecodedOperand *operand, struct word word)
{
	struct word *target = operand->type == ZYDIS_OPERAND_TYPE_REGISTER
				      ? find_register(path, operand->reg.value)
				      : NULL;

	word.known &= operand->size == 64;
	if (target)
		*target = word;
	else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY && operand->size == 64)
		path_store(path, address_of(path, operand), word);
}

static struct word pop(struct path *path)
{
	struct word *sp = &path->machine.registers[X86_RSP];

	struct word top = path_load(path, *sp);

	*sp = word_plus(*sp, 8);
	return top;
}

static void push(struct path *path, struct word word)
{
	struct word *sp = &path->machine.registers[X86_RSP];

	*sp = word_plus(*sp, -8);
	path_store(path, *sp, word);
}

static void calculate(struct path *path, ZydisMnemonic mnemonic,
		      const ZydisDecodedOperand *operands)
{
	struct word a = get(path, &operands[0]), b = get(path, &operands[1]);

	a.value = mnemonic == ZYDIS_MNEMONIC_ADD   ? a.value + b.value
		  : mnemonic == ZYDIS_MNEMONIC_SUB ? a.value - b.value
						   : a.value & b.value;
	a.known &= b.known;
	set(path, &operands[0], a);
}

static void play(struct path *path, const ZydisDecodedInstruction *instruction,
		 const ZydisDecodedOperand operands[])
{
	struct word *registers = path->machine.registers;

	switch (instruction->mnemonic) {
	case ZYDIS_MNEMONIC_PUSH:
		push(path, get(path, &operands[0]));
		break;
	case ZYDIS_MNEMONIC_POP:
		set(path, &operands[0], pop(path));
		break;
	case ZYDIS_MNEMONIC_LEAVE:
		registers[X86_RSP] = registers[X86_RBP];
		registers[X86_RBP] = pop(path);
		break;
	case ZYDIS_MNEMONIC_MOV:
		set(path, &operands[0], get(path, &operands[1]));
		break;
	case ZYDIS_MNEMONIC_LEA:
		set(path, &operands[0], address_of(path, &operands[1]));
		break;
	case ZYDIS_MNEMONIC_ADD:
	case ZYDIS_MNEMONIC_SUB:
	case ZYDIS_MNEMONIC_AND:
		calculate(path, instruction->mnemonic, operands);
		break;
	default:
		for (size_t i = 0; i < instruction->operand_count; i++)
			if (operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
				set(path, &operands[i], UNKNOWN_WORD);
	}
}

static enum step leave_function(struct path *path)
{
	struct word target = pop(path);

	path->machine.address = target.value;
	return target.known ? STEP_RETURNED : STEP_LOST;
}

static enum step jump(struct path *path, const ZydisDecodedOperand *target)
{
	if (target->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		path->machine.address += target->imm.value.u;
		return STEP_ON;
	}
	/* Through the table of imported functions: that one returns in this one's place. */
	if (target->type == ZYDIS_OPERAND_TYPE_MEMORY && target->mem.base == ZYDIS_REGISTER_RIP)
		return leave_function(path);
	return STEP_LOST;
}

static bool is_trap(ZydisMnemonic mnemonic)
{
	return mnemonic == ZYDIS_MNEMONIC_INT3 || mnemonic == ZYDIS_MNEMONIC_UD2 ||
	       mnemonic == ZYDIS_MNEMONIC_HLT;
}

enum step x86_step(struct path *path, const uint8_t *code, size_t size)
{
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	ZydisDecodedInstruction instruction;
	ZydisDecoderContext context;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(
		    ZydisDecoderDecodeInstruction(&decoder, &context, code, size, &instruction)) ||
	    is_trap(instruction.mnemonic))
		return STEP_LOST;
	path->machine.address += instruction.length;

	/* Most of a kernel is vector instructions, which have no part in its frame. */
	if (instruction.encoding != ZYDIS_INSTRUCTION_ENCODING_LEGACY ||
	    instruction.operand_count == 0 ||
	    !ZYAN_SUCCESS(ZydisDecoderDecodeOperands(&decoder, &context, &instruction, operands,
						     ZYDIS_MAX_OPERAND_COUNT)))
		return STEP_ON;

	switch (instruction.meta.category) {
	case ZYDIS_CATEGORY_RET:
		return leave_function(path);
	case ZYDIS_CATEGORY_UNCOND_BR:
		return jump(path, &operands[0]);
	case ZYDIS_CATEGORY_COND_BR:
		path_branch(path, path->machine.address + (uint64_t)instruction.raw.imm[0].value.s);
		return STEP_ON;
	case ZYDIS_CATEGORY_CALL:
		for (size_t i = 0; i < UNWIND_REGISTERS; i++)
			path->machine.registers[i].known &= !(CALL_CLOBBERS >> i & 1);
		return STEP_ON;
	default:
		play(path, &instruction, operands);
		return STEP_ON;
	}
}
