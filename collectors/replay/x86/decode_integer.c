/* The integer instructions that replay knows. Many are another in disguise: CMP is a subtraction
 * whose result goes nowhere, and CQO is a shift of RAX into RDX. */
#include "collectors/replay/x86/decode.h"

/* How an instruction's operands map to an op's. */
enum form {
	FORM_BINARY,  /* to = a op b. With two operands, the first is both to and a. */
	FORM_COMPARE, /* The same, with no result. */
	FORM_UNARY,   /* to = op b. With one operand, it is both. */
	FORM_SOURCE,  /* b alone. */
	FORM_OWN,     /* See take_own_form(). */
};

#define KNOWN(mnemonic, kind, form) [ZYDIS_MNEMONIC_##mnemonic] = { OP_##kind, FORM_##form }

static const struct {
	uint8_t kind;
	uint8_t form;
} known[ZYDIS_MNEMONIC_MAX_VALUE + 1] = {
	KNOWN(MOV, MOVE, UNARY),
	KNOWN(MOVZX, MOVE, UNARY),
	KNOWN(MOVNTI, MOVE, UNARY),
	KNOWN(STMXCSR, MOVE, OWN),
	KNOWN(VSTMXCSR, MOVE, OWN),
	KNOWN(FNSTSW, MOVE, OWN),
	KNOWN(FNSTCW, MOVE, OWN),
	KNOWN(MOVSX, SIGN_EXTEND, UNARY),
	KNOWN(MOVSXD, SIGN_EXTEND, UNARY),
	KNOWN(CWDE, SIGN_EXTEND, OWN),
	KNOWN(CDQE, SIGN_EXTEND, OWN),
	KNOWN(CDQ, SHIFT_SIGNED, OWN),
	KNOWN(CQO, SHIFT_SIGNED, OWN),
	KNOWN(LEA, ADDRESS, OWN),
	KNOWN(ADD, ADD, BINARY),
	KNOWN(INC, ADD, OWN),
	KNOWN(ADC, ADD_CARRY, BINARY),
	KNOWN(SUB, SUBTRACT, BINARY),
	KNOWN(CMP, SUBTRACT, COMPARE),
	KNOWN(DEC, SUBTRACT, OWN),
	KNOWN(NEG, SUBTRACT, UNARY),
	KNOWN(SBB, SUBTRACT_BORROW, BINARY),
	KNOWN(AND, AND, BINARY),
	KNOWN(TEST, AND, COMPARE),
	KNOWN(ANDN, AND_NOT, BINARY),
	KNOWN(OR, OR, BINARY),
	KNOWN(XOR, XOR, BINARY),
	KNOWN(NOT, XOR, OWN),
	KNOWN(SHL, SHIFT_LEFT, BINARY),
	KNOWN(SHLX, SHIFT_LEFT, BINARY),
	KNOWN(SHR, SHIFT_RIGHT, BINARY),
	KNOWN(SHRX, SHIFT_RIGHT, BINARY),
	KNOWN(SAR, SHIFT_SIGNED, BINARY),
	KNOWN(SARX, SHIFT_SIGNED, BINARY),
	KNOWN(ROL, ROTATE_LEFT, BINARY),
	KNOWN(ROR, ROTATE_RIGHT, BINARY),
	KNOWN(RORX, ROTATE_RIGHT, BINARY),
	KNOWN(SHLD, DOUBLE_SHIFT_LEFT, OWN),
	KNOWN(SHRD, DOUBLE_SHIFT_RIGHT, OWN),
	KNOWN(IMUL, MULTIPLY, BINARY),
	KNOWN(MUL, WIDE_MULTIPLY, OWN),
	KNOWN(MULX, WIDE_MULTIPLY, OWN),
	KNOWN(DIV, DIVIDE, SOURCE),
	KNOWN(IDIV, DIVIDE_SIGNED, SOURCE),
	KNOWN(BT, BIT_TEST, COMPARE),
	KNOWN(BTS, BIT_SET, BINARY),
	KNOWN(BTR, BIT_CLEAR, BINARY),
	KNOWN(BTC, BIT_FLIP, BINARY),
	KNOWN(BSF, LOWEST_BIT, UNARY),
	KNOWN(BSR, HIGHEST_BIT, UNARY),
	KNOWN(TZCNT, TRAILING_ZEROS, UNARY),
	KNOWN(LZCNT, LEADING_ZEROS, UNARY),
	KNOWN(POPCNT, COUNT_BITS, UNARY),
	KNOWN(BLSR, CLEAR_LOWEST_BIT, UNARY),
	KNOWN(BLSI, KEEP_LOWEST_BIT, UNARY),
	KNOWN(BLSMSK, MASK_TO_LOWEST_BIT, UNARY),
	KNOWN(BZHI, CLEAR_HIGH_BITS, BINARY),
	KNOWN(BSWAP, SWAP_BYTES, UNARY),
	KNOWN(MOVBE, SWAP_BYTES, UNARY),
	KNOWN(XCHG, EXCHANGE, BINARY),
	KNOWN(XADD, EXCHANGE_ADD, BINARY),
	KNOWN(CMPXCHG, COMPARE_EXCHANGE, BINARY),
	KNOWN(PUSH, PUSH, SOURCE),
	KNOWN(POP, POP, OWN),
	KNOWN(LEAVE, LEAVE, OWN),
	KNOWN(PAUSE, PAUSE, OWN),
	KNOWN(RDTSC, READ_COUNTER, OWN),
	KNOWN(RDTSCP, READ_COUNTER, OWN),
	KNOWN(MOVSB, COPY_STRING, OWN),
	KNOWN(MOVSW, COPY_STRING, OWN),
	KNOWN(MOVSD, COPY_STRING, OWN),
	KNOWN(MOVSQ, COPY_STRING, OWN),
	KNOWN(STOSB, FILL_STRING, OWN),
	KNOWN(STOSW, FILL_STRING, OWN),
	KNOWN(STOSD, FILL_STRING, OWN),
	KNOWN(STOSQ, FILL_STRING, OWN),
};

/* The low half goes to c, and the high half to to. */
static void take_wide_multiply(const struct decoded *decoded, struct op *op)
{
	bool explicit = decoded->count == 3;

	op->to = explicit ? decoded->places[0] : PLACE_RDX;
	op->c = explicit ? decoded->places[1] : PLACE_RAX;
	op->a = explicit ? PLACE_RDX : PLACE_RAX;
	op->b = decoded->places[decoded->count - 1];
}

/* Libraries ask after each call whether it has raised an exception. The control and status words
 * probably hold their defaults, and if not, the walk will miss its goal. */
static int64_t default_word(ZydisMnemonic mnemonic)
{
	return mnemonic == ZYDIS_MNEMONIC_FNSTSW   ? 0
	       : mnemonic == ZYDIS_MNEMONIC_FNSTCW ? 0x37f
						   : 0x1f80;
}

static void take_own_form(const struct decoded *decoded, struct op *op)
{
	const uint8_t *places = decoded->places;

	switch (op->kind) {
	case OP_MOVE:
		op->to = places[0];
		op->b = PLACE_PROBABLY_ZERO;
		op->immediate = default_word(decoded->instruction.mnemonic);
		break;
	case OP_SIGN_EXTEND:
		op->to = op->b = PLACE_RAX;
		op->from_size = op->size / 2;
		break;
	case OP_SHIFT_SIGNED:
		op->to = PLACE_RDX;
		op->a = PLACE_RAX;
		op->immediate = 8 * op->size - 1;
		break;
	case OP_ADD:
	case OP_SUBTRACT:
	case OP_XOR:
		op->to = op->a = places[0];
		op->immediate = op->kind == OP_XOR ? -1 : 1;
		break;
	case OP_DOUBLE_SHIFT_LEFT:
	case OP_DOUBLE_SHIFT_RIGHT:
		op->to = op->a = places[0];
		op->c = places[1];
		op->b = decoded->has_immediate ? PLACE_ZERO : PLACE_RCX;
		break;
	case OP_WIDE_MULTIPLY:
	case OP_WIDE_MULTIPLY_SIGNED:
		take_wide_multiply(decoded, op);
		break;
	case OP_ADDRESS:
	case OP_POP:
	case OP_SET_IF:
		op->to = places[0];
		break;
	case OP_COPY_STRING:
	case OP_FILL_STRING:
		op->repeats = decoded->instruction.attributes & ZYDIS_ATTRIB_HAS_REP;
		op->bytes = 0;
		break;
	}
}

static void take_operands(const struct decoded *decoded, enum form form, struct op *op)
{
	if (form == FORM_OWN) {
		take_own_form(decoded, op);
		return;
	}

	/* An immediate takes the place of b. */
	unsigned count = decoded->count + decoded->has_immediate;

	if (!decoded->has_immediate) {
		op->b = decoded->places[count - 1];
		if (op->kind == OP_MOVE || op->kind == OP_SIGN_EXTEND)
			op->from_size = decoded->sizes[count - 1];
	}
	if (form == FORM_BINARY || form == FORM_COMPARE)
		op->a = decoded->places[count - 2];
	if (form == FORM_BINARY || form == FORM_UNARY)
		op->to = decoded->places[0];
}

/* Forms that compilers do not emit, and that would each need code of their own. */
static bool is_exotic(const struct decoded *decoded, const struct op *op)
{
	switch (op->kind) {
	case OP_PUSH:
	case OP_POP:
	case OP_LEAVE:
		return decoded->instruction.operand_width != 64 || op->access & ACCESS_STORES;
	case OP_DOUBLE_SHIFT_LEFT ... OP_DIVIDE_SIGNED:
	case OP_SWAP_BYTES:
		return op->size < 4;
	case OP_BIT_TEST ... OP_BIT_FLIP:
		return op->access && !decoded->has_immediate;
	case OP_ADDRESS:
	case OP_COPY_STRING:
	case OP_FILL_STRING:
		return decoded->instruction.address_width != 64;
	default:
		return false;
	}
}

/* Subtracting a register from itself gives the same whatever it holds, even if that is unknown. */
static bool cancels_itself(const struct op *op)
{
	return op->a == op->b && op->a < GENERAL_COUNT &&
	       (op->kind == OP_XOR || op->kind == OP_SUBTRACT || op->kind == OP_SUBTRACT_BORROW);
}

void decode_integer(const struct decoded *decoded, struct op *op)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	enum form form = known[instruction->mnemonic].form;
	struct op made = *op;

	made.kind = known[instruction->mnemonic].kind;
	made.operation = instruction->opcode % 16;
	made.size = decoded->count ? decoded->sizes[0] : instruction->operand_width / 8;
	made.from_size = made.size;
	if (instruction->meta.category == ZYDIS_CATEGORY_CMOV) {
		made.kind = OP_MOVE_IF;
	} else if (instruction->meta.category == ZYDIS_CATEGORY_SETCC) {
		made.kind = OP_SET_IF;
		form = FORM_OWN;
	} else if (made.kind == OP_MULTIPLY && decoded->count == 1) {
		made.kind = OP_WIDE_MULTIPLY_SIGNED;
		form = FORM_OWN;
	}
	if (made.kind == OP_NOTHING || is_exotic(decoded, &made))
		return;

	take_operands(decoded, form, &made);
	if (cancels_itself(&made)) {
		made.a = made.b = PLACE_ZERO;
		made.generals_read = 0;
	}
	*op = made;
}
