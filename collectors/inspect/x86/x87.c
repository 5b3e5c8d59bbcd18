/* x87's encoding is regular: the opcode says where the other operand is and in which type, and
 * ModRM's reg field what is done. Intel's manual has the tables in volume 2, appendix A.5. */
#include "collectors/inspect/x86/x87.h"

#include <vecmond/text.h>

enum opcode { D8 = 0xd8, D9, DA, DB, DC, DD, DE, DF };

static const struct {
	const char *prefix;
	enum instruction_class class;
} stems[] = {
	{ "add", CLASS_FP_ADD },     { "sub", CLASS_FP_ADD },	   { "mul", CLASS_FP_MUL },
	{ "div", CLASS_FP_DIV },     { "sqrt", CLASS_FP_DIV },	   { "ld", CLASS_VECTOR_MOVE },
	{ "st", CLASS_VECTOR_MOVE }, { "xch", CLASS_VECTOR_MOVE },
};

static enum instruction_class class_of(ZydisMnemonic mnemonic)
{
	const char *name = ZydisMnemonicGetString(mnemonic);

	name += name[1] == 'i' ? 2 : 1; /* The f, and the i of a form with an integer operand. */
	for (size_t i = 0; i < ARRAY_LEN(stems); i++)
		if (text_after(name, stems[i].prefix))
			return stems[i].class;
	return CLASS_FP_OTHER;
}

static struct lanes on_stack(unsigned depth)
{
	return (struct lanes){ ELEMENT_F80, VECTOR_X87 + depth, 0, CAPTURE_X87_BYTES };
}

static bool names_register(const ZydisDecodedInstruction *decoded)
{
	return decoded->raw.modrm.mod == 3;
}

/* The operand beside the top of the stack. An integer is none. */
static struct lanes other_operand(const ZydisDecodedInstruction *decoded)
{
	static const enum element in_memory[DF - D8 + 1] = {
		[0] = ELEMENT_F32,	 [D9 - D8] = ELEMENT_F32, [DB - D8] = ELEMENT_F80,
		[DC - D8] = ELEMENT_F64, [DD - D8] = ELEMENT_F64,
	};
	enum element element = in_memory[decoded->opcode % ARRAY_LEN(in_memory)];

	if (names_register(decoded))
		return on_stack(decoded->raw.modrm.rm);
	return (struct lanes){ element, VECTOR_MEMORY, 0, element_size(element) };
}

static void describe_arithmetic(const ZydisDecodedInstruction *decoded,
				struct instruction *instruction)
{
	bool into_other = names_register(decoded) && decoded->opcode >= DC;

	instruction->sources[0] = on_stack(0);
	if (decoded->mnemonic != ZYDIS_MNEMONIC_FSQRT)
		instruction->sources[1] = other_operand(decoded);
	instruction->result = instruction->sources[into_other];
	instruction->vectors_written = UINT64_C(1) << instruction->result.vector;
	instruction->pops = into_other && decoded->opcode == DE;
}

static void describe_store(const ZydisDecodedInstruction *decoded, struct instruction *instruction)
{
	instruction->pops = decoded->mnemonic == ZYDIS_MNEMONIC_FSTP;
	if (!names_register(decoded))
		return;
	instruction->copied = on_stack(0);
	instruction->copy_to = other_operand(decoded).vector;
}

static void describe_rest(const ZydisDecodedInstruction *decoded, struct instruction *instruction)
{
	switch (decoded->mnemonic) {
	case ZYDIS_MNEMONIC_FLD:
		instruction->copied = other_operand(decoded);
		instruction->pushes = true;
		break;
	case ZYDIS_MNEMONIC_FILD:
	case ZYDIS_MNEMONIC_FLD1:
	case ZYDIS_MNEMONIC_FLDZ:
		instruction->pushes = true;
		break;
	case ZYDIS_MNEMONIC_FST:
	case ZYDIS_MNEMONIC_FSTP:
		describe_store(decoded, instruction);
		break;
	case ZYDIS_MNEMONIC_FXCH:
		instruction->exchanged = decoded->raw.modrm.rm;
		break;
	case ZYDIS_MNEMONIC_FABS:
	case ZYDIS_MNEMONIC_FCHS:
		instruction->vectors_written = UINT64_C(1) << VECTOR_X87;
		break;
	default:
		instruction->ends_window = true;
	}
}

void x87_describe(const ZydisDecodedInstruction *decoded, struct instruction *instruction)
{
	instruction->class = class_of(decoded->mnemonic);
	instruction->width = WIDTH_SCALAR;
	if (instruction->class < CLASS_FP_OTHER)
		describe_arithmetic(decoded, instruction);
	else
		describe_rest(decoded, instruction);
}
