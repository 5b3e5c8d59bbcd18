/* What every instruction has: operands, effects, and a way on. An op starts as OP_UNKNOWN with all
 * that it writes, so one that the interpreter does not know still spoils the right values. */
#include "collectors/replay/x86/decode.h"

#include <vecmond/vocabulary.h>

#include <string.h>

#define STATUS_FLAGS                                                                               \
	(ZYDIS_CPUFLAG_CF | ZYDIS_CPUFLAG_PF | ZYDIS_CPUFLAG_ZF | ZYDIS_CPUFLAG_SF |               \
	 ZYDIS_CPUFLAG_OF)

void op_decoder_init(struct op_decoder *decoder)
{
	ZydisDecoderInit(&decoder->zydis, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
}

static bool is_high_byte(ZydisRegister reg)
{
	return reg >= ZYDIS_REGISTER_AH && reg <= ZYDIS_REGISTER_BH;
}

/* PLACE_NOWHERE for a register that replay does not follow. */
static uint8_t place_of(ZydisRegister reg)
{
	static const struct {
		ZydisRegister first, last;
		uint8_t place;
	} ranges[] = {
		{ ZYDIS_REGISTER_RAX, ZYDIS_REGISTER_R15, PLACE_RAX },
		{ ZYDIS_REGISTER_NONE, ZYDIS_REGISTER_NONE, PLACE_ZERO },
		{ ZYDIS_REGISTER_EAX, ZYDIS_REGISTER_R15D, PLACE_RAX },
		{ ZYDIS_REGISTER_XMM0, ZYDIS_REGISTER_XMM31, PLACE_VECTOR },
		{ ZYDIS_REGISTER_YMM0, ZYDIS_REGISTER_YMM31, PLACE_VECTOR },
		{ ZYDIS_REGISTER_ZMM0, ZYDIS_REGISTER_ZMM31, PLACE_VECTOR },
		{ ZYDIS_REGISTER_K0, ZYDIS_REGISTER_K7, PLACE_MASK },
		{ ZYDIS_REGISTER_AL, ZYDIS_REGISTER_BL, PLACE_RAX },
		{ ZYDIS_REGISTER_AH, ZYDIS_REGISTER_BH, PLACE_RAX },
		{ ZYDIS_REGISTER_SPL, ZYDIS_REGISTER_R15B, PLACE_RSP },
		{ ZYDIS_REGISTER_AX, ZYDIS_REGISTER_R15W, PLACE_RAX },
	};

	for (size_t i = 0; i < ARRAY_LEN(ranges); i++)
		if (reg >= ranges[i].first && reg <= ranges[i].last)
			return ranges[i].place + (reg - ranges[i].first);
	return PLACE_NOWHERE;
}

static bool is_read(const ZydisDecodedOperand *operand)
{
	return operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ;
}

static bool is_written(const ZydisDecodedOperand *operand)
{
	return operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE;
}

static uint8_t access_of(const ZydisDecodedOperand *operand)
{
	return (is_read(operand) ? ACCESS_LOADS : 0) | (is_written(operand) ? ACCESS_STORES : 0);
}

static uint8_t take_register(struct decoded *decoded, const ZydisDecodedOperand *operand,
			     struct op *op)
{
	uint8_t place = place_of(operand->reg.value);
	uint16_t general = place < GENERAL_COUNT ? 1U << place : 0;

	if (is_read(operand) || operand->actions & ZYDIS_OPERAND_ACTION_CONDWRITE) {
		op->generals_read |= general;
		op->vectors_read |= vector_bit(place);
	}
	if (is_written(operand)) {
		op->generals_written |= general;
		op->vectors_written |= vector_bit(place);
	}
	op->is_vector |= place >= PLACE_VECTOR;
	if (operand->visibility == ZYDIS_OPERAND_VISIBILITY_HIDDEN)
		return place;

	decoded->is_odd |= place == PLACE_NOWHERE;
	if (!is_high_byte(operand->reg.value))
		return place;
	if (op->access) {
		decoded->is_odd = true;
		return place;
	}
	op->access = ACCESS_HIGH_BYTE | access_of(operand);
	op->base = place;
	return PLACE_MEMORY;
}

static void take_address(struct decoded *decoded, const ZydisDecodedOperand *operand, uint64_t next,
			 struct op *op)
{
	const ZydisDecodedOperandMem *memory = &operand->mem;
	bool relative = memory->base == ZYDIS_REGISTER_RIP;

	decoded->is_odd |= op->access != 0;
	op->displacement = (int64_t)((uint64_t)memory->disp.value + (relative ? next : 0));
	op->base = relative ? PLACE_ZERO : place_of(memory->base);
	op->index = place_of(memory->index);
	op->scale = memory->scale;
	op->access = 0;
	if (memory->type != ZYDIS_MEMOP_TYPE_MEM && memory->type != ZYDIS_MEMOP_TYPE_VSIB)
		return;

	op->access = access_of(operand);
	op->memory_size = operand->size / 8;
	if (memory->type == ZYDIS_MEMOP_TYPE_VSIB) {
		op->access |= ACCESS_BY_LANE;
		op->vectors_read |= vector_bit(op->index);
	}
	if (memory->segment == ZYDIS_REGISTER_FS)
		op->segment = PLACE_FS;
	/* GS never has a value, so it also serves for addresses that are cut to 32 bits. */
	if (memory->segment == ZYDIS_REGISTER_GS || decoded->instruction.address_width != 64)
		op->segment = PLACE_GS;
}

static void take_operand(struct decoded *decoded, const ZydisDecodedOperand *operand, uint64_t next,
			 struct op *op)
{
	bool visible = operand->visibility != ZYDIS_OPERAND_VISIBILITY_HIDDEN;
	uint8_t place = PLACE_MEMORY;

	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE) {
		op->immediate =
			(int64_t)(operand->imm.value.u + (operand->imm.is_relative ? next : 0));
		decoded->has_immediate = true;
		return;
	}
	if (operand->encoding == ZYDIS_OPERAND_ENCODING_MASK) {
		op->write_mask = (operand->reg.value - ZYDIS_REGISTER_K0) % MASK_REGISTERS;
		if (op->write_mask)
			take_register(decoded, operand, op);
		return;
	}
	if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		place = take_register(decoded, operand, op);
	} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		if (operand->mem.type != ZYDIS_MEMOP_TYPE_AGEN)
			op->bytes += operand->size / 8 * (is_read(operand) + is_written(operand));
		if (visible)
			take_address(decoded, operand, next, op);
	}
	if (visible) {
		decoded->places[decoded->count] = place;
		decoded->sizes[decoded->count++] = MIN(operand->size / 8, VECTOR_BYTES);
	}
}

static void take_flags(const ZydisAccessedFlags *flags, struct op *op)
{
	if (!flags)
		return;

	uint32_t written = flags->modified | flags->set_0 | flags->set_1 | flags->undefined;

	op->reads_flags = flags->tested & STATUS_FLAGS;
	if (written & STATUS_FLAGS)
		op->flags = written & ZYDIS_CPUFLAG_CF ? FLAGS_SET : FLAGS_SET_BUT_CARRY;
	op->flags_wanted = op->flags;
}

static bool does_nothing(const ZydisDecodedInstruction *instruction)
{
	switch (instruction->meta.category) {
	case ZYDIS_CATEGORY_NOP:
	case ZYDIS_CATEGORY_WIDENOP:
	case ZYDIS_CATEGORY_PREFETCH:
	case ZYDIS_CATEGORY_PREFETCHWT1:
		return true;
	default:
		return instruction->mnemonic == ZYDIS_MNEMONIC_ENDBR64;
	}
}

/* The values of x87 arithmetic are not followed, but its operations count. */
static void count_x87(ZydisMnemonic mnemonic, struct op *op)
{
	static const struct {
		const char *stem;
		enum instruction_class class;
	} stems[] = {
		{ "add", CLASS_FP_ADD }, { "sub", CLASS_FP_ADD }, { "mul", CLASS_FP_MUL },
		{ "div", CLASS_FP_DIV }, { "sqr", CLASS_FP_DIV },
	};
	const char *name = ZydisMnemonicGetString(mnemonic) + 1;

	name += name[0] == 'i';
	for (size_t i = 0; i < ARRAY_LEN(stems); i++) {
		if (strncmp(name, stems[i].stem, 3) == 0) {
			op->class = stems[i].class;
			op->element = ELEMENT_F80;
			op->lanes = 1;
		}
	}
}

static struct flow transfer(const struct decoded *decoded, enum ending ending, struct op *op)
{
	if (decoded->instruction.meta.branch_type == ZYDIS_BRANCH_TYPE_FAR || decoded->is_odd)
		return (struct flow){ .ending = ENDS_UNREADABLE };

	struct flow flow = { .ending = ending,
			     .computed = decoded->count || ending == ENDS_RETURN };

	op->size = op->from_size = 8;
	op->to = PLACE_TARGET;
	if (ending == ENDS_RETURN) {
		op->kind = OP_POP;
		return flow;
	}
	flow.target = TAKE(op->immediate, 0);
	op->b = flow.computed ? decoded->places[0] : PLACE_ZERO;
	op->kind = ending == ENDS_CALL ? OP_CALL : flow.computed ? OP_MOVE : OP_NOTHING;
	return flow;
}

static struct flow flow_of(const struct decoded *decoded, uint64_t next, struct op *op)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	struct flow flow = { .ending = ENDS_UNREADABLE };

	switch (instruction->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		/* LOOP, JRCXZ and XBEGIN do not go by the flags alone. */
		if (op->reads_flags && !op->generals_read)
			flow = transfer(decoded, ENDS_BRANCH, op);
		flow.condition = instruction->opcode % 16;
		return flow;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return transfer(decoded, ENDS_JUMP, op);
	case ZYDIS_CATEGORY_CALL:
		flow = transfer(decoded, ENDS_CALL, op);
		op->immediate = (int64_t)next;
		return flow;
	case ZYDIS_CATEGORY_RET:
		return instruction->mnemonic == ZYDIS_MNEMONIC_RET && !decoded->has_immediate
			       ? transfer(decoded, ENDS_RETURN, op)
			       : flow;
	case ZYDIS_CATEGORY_SYSCALL:
	case ZYDIS_CATEGORY_INTERRUPT:
		if (instruction->mnemonic == ZYDIS_MNEMONIC_SYSCALL)
			flow.ending = ENDS_SYSTEM_CALL;
		return flow;
	case ZYDIS_CATEGORY_AMX_TILE: /* Its work depends on the shapes of the tiles. */
		return flow;
	default:
		if (instruction->mnemonic != ZYDIS_MNEMONIC_STD &&
		    instruction->mnemonic != ZYDIS_MNEMONIC_UD2)
			flow.ending = ENDS_NEXT;
		return flow;
	}
}

struct flow op_decode(struct op_decoder *decoder, const uint8_t *code, size_t size,
		      uint64_t address, struct op *op)
{
	struct decoded decoded;
	const ZydisDecodedInstruction *instruction = &decoded.instruction;
	ZydisDecoderContext context;

	*op = (struct op){ .to = PLACE_NOWHERE,
			   .a = PLACE_ZERO,
			   .b = PLACE_ZERO,
			   .c = PLACE_ZERO,
			   .segment = PLACE_ZERO,
			   .base = PLACE_ZERO,
			   .index = PLACE_ZERO,
			   .upper = PLACE_ZERO,
			   .size = 8,
			   .from_size = 8 };
	if (ZYAN_FAILED(ZydisDecoderDecodeInstruction(&decoder->zydis, &context, code, size,
						      &decoded.instruction)))
		return (struct flow){ .ending = ENDS_UNREADABLE };
	op->length = instruction->length;
	if (does_nothing(instruction))
		return (struct flow){ .ending = ENDS_NEXT };
	if (ZYAN_FAILED(ZydisDecoderDecodeOperands(&decoder->zydis, &context, instruction,
						   decoded.operands, instruction->operand_count)))
		return (struct flow){ .ending = ENDS_UNREADABLE };

	op->kind = OP_UNKNOWN;
	decoded.count = 0;
	decoded.has_immediate = decoded.is_odd = false;
	for (size_t i = 0; i < instruction->operand_count; i++)
		take_operand(&decoded, &decoded.operands[i], address + op->length, op);
	take_flags(instruction->cpu_flags, op);

	struct flow flow = flow_of(&decoded, address + op->length, op);

	if (flow.ending != ENDS_NEXT)
		return flow;
	if (instruction->meta.category == ZYDIS_CATEGORY_X87_ALU)
		count_x87(instruction->mnemonic, op);
	if (op->is_vector || instruction->mnemonic == ZYDIS_MNEMONIC_VZEROUPPER ||
	    instruction->mnemonic == ZYDIS_MNEMONIC_VZEROALL)
		decode_vector(decoder, &decoded, op);
	else if (!decoded.is_odd)
		decode_integer(&decoded, op);
	return flow;
}
