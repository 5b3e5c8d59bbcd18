/* Gives a vector instruction its count of lanes, and its operands their roles. */
#include "collectors/replay/x86/decode.h"

#include <vecmond/replay.h>

#define XMM_BYTES 16

static const char *name_of(const struct decoded *decoded)
{
	const char *mnemonic = ZydisMnemonicGetString(decoded->instruction.mnemonic);

	return mnemonic + (mnemonic[0] == 'v');
}

static void count_lanes(const struct vector_meaning *meaning, struct op *op)
{
	unsigned size = meaning->element == ELEMENT_F64	  ? 8
			: meaning->element == ELEMENT_F32 ? 4
							  : 2;

	if (op->access & ACCESS_BY_LANE && op->size)
		op->bytes = op->width / MAX(op->size, op->from_size) * op->size;
	if (meaning->class >= REPLAY_CLASSES || meaning->element == ELEMENT_NONE)
		return;
	op->class = meaning->class;
	op->element = meaning->element;
	op->lanes = op->scalar ? 1 : op->width / size;
}

/* The digits of VFMADD231PD say which operands are multiplied, and which is added. */
static void order_fused(const struct decoded *decoded, struct op *op)
{
	const char *digits = name_of(decoded) + sizeof("fmadd") - 1;

	digits += *digits > '9';
	op->a = decoded->places[digits[0] - '1'];
	op->b = decoded->places[digits[1] - '1'];
	op->c = decoded->places[digits[2] - '1'];
	op->upper = op->to;
}

static void take_copy(const struct decoded *decoded, struct op *op)
{
	const char *name = name_of(decoded);

	op->a = PLACE_ZERO;
	/* Only MOVSS and MOVSD between registers keep the other lanes. */
	if (op->scalar && (op->b == PLACE_MEMORY || name[3] != 's'))
		op->upper = PLACE_ZERO;
	/* A blend by mask takes the lanes that are off from its first source. */
	if (!op->scalar && decoded->count == 3)
		op->upper = decoded->places[1];
	op->to_bits |= !op->scalar && op->to < GENERAL_COUNT;
}

static void take_shift(const struct decoded *decoded, struct op *op)
{
	if (decoded->has_immediate) {
		op->a = TAKE(op->b, PLACE_ZERO);
		op->counts_by_immediate = true;
	} else if (name_of(decoded)[4] != 'v') {
		op->kind = OP_UNKNOWN; /* One count for all lanes, in a vector. */
	}
}

static void take_lanes(const struct decoded *decoded, struct op *op)
{
	op->to_bits = op->to >= PLACE_MASK;
	op->upper = op->scalar ? op->a : op->to;
	switch (op->operation) {
	case LANE_COPY:
		take_copy(decoded, op);
		break;
	case LANE_FMADD ... LANE_FNMSUB:
		order_fused(decoded, op);
		break;
	case LANE_TRUTH_TABLE:
		op->c = op->to;
		break;
	case LANE_SELECT:
		op->a = decoded->places[decoded->count == 4];
		op->b = decoded->places[1 + (decoded->count == 4)];
		op->c = decoded->count == 4 ? decoded->places[3] : PLACE_VECTOR;
		break;
	case LANE_SHIFT_LEFT ... LANE_SHIFT_SIGNED:
		take_shift(decoded, op);
		break;
	case LANE_XOR:
	case LANE_SUBTRACT:
	case LANE_EQUAL:
		/* With itself, a register gives the same whatever it holds. */
		if (op->a == op->b)
			op->a = op->b = PLACE_ZERO;
		break;
	case LANE_INT_TO_FLOAT:
		if (op->scalar)
			op->from_size = decoded->sizes[decoded->count - 1];
		op->a = PLACE_ZERO;
		break;
	case LANE_FLOAT_TO_INT:
	case LANE_FLOAT_TRUNCATE:
		op->size = op->size ?: decoded->sizes[0];
		op->a = PLACE_ZERO;
		break;
	case LANE_FLOAT_ROUND:
		/* VRNDSCALE can also keep some binary places. */
		if (op->immediate & 0xf0)
			op->kind = OP_UNKNOWN;
		op->a = PLACE_ZERO;
		break;
	case LANE_SIGN_EXTEND:
	case LANE_ABSOLUTE:
	case LANE_FLOAT_ROOT:
	case LANE_FLOAT_RECIPROCAL:
	case LANE_FLOAT_RECIPROCAL_ROOT:
	case LANE_FLOAT_TO_FLOAT:
		op->a = PLACE_ZERO;
		break;
	}
	if (!is_vector_place(op->upper) || (!op->scalar && !op->write_mask))
		op->upper = PLACE_ZERO;
}

static void take_shuffle(const struct decoded *decoded, struct op *op)
{
	if (op->operation == SHUFFLE_INSERT && !decoded->has_immediate) {
		/* MOVLPS and MOVHPS, which load or store one half. */
		op->immediate = name_of(decoded)[3] == 'h';
		if (op->to == PLACE_MEMORY)
			op->operation = SHUFFLE_EXTRACT;
	} else if (op->operation == SHUFFLE_BY_INDEX && decoded->has_immediate) {
		op->operation = SHUFFLE_PICK_ACROSS;
	} else if (op->operation == SHUFFLE_PICK && !decoded->has_immediate) {
		op->kind = OP_UNKNOWN;
	}

	switch (op->operation) {
	case SHUFFLE_BROADCAST ... SHUFFLE_ODD_TWICE:
	case SHUFFLE_PICK:
	case SHUFFLE_PICK_ACROSS:
	case SHUFFLE_EXTRACT:
	case SHUFFLE_BYTES_LEFT:
	case SHUFFLE_BYTES_RIGHT:
		op->a = PLACE_ZERO;
	}
	if (op->write_mask && is_vector_place(op->to))
		op->upper = op->to;
}

static void take_operands(const struct decoded *decoded, struct op *op)
{
	op->to = op->flags ? PLACE_NOWHERE : decoded->places[0];
	op->a = decoded->places[decoded->count - 2];
	op->b = decoded->places[decoded->count - 1];
	if (op->kind == OP_LANES) {
		take_lanes(decoded, op);
	} else if (op->kind == OP_SHUFFLE) {
		take_shuffle(decoded, op);
	} else if (op->kind == OP_GATHER) {
		op->a = op->index;
		op->b = PLACE_ZERO;
		op->c = op->write_mask ? PLACE_ZERO : decoded->places[2];
		op->upper = op->to;
	} else if (op->kind == OP_MASK && decoded->count == 2 && !op->flags) {
		op->counts_by_immediate = decoded->has_immediate;
		op->a = decoded->has_immediate ? op->b : PLACE_ZERO;
	}
	if (op->zeroes_masked && !op->scalar)
		op->upper = PLACE_ZERO;
}

static void take_encoding(const ZydisDecodedInstruction *instruction, struct op *op)
{
	op->keeps_upper = instruction->encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY;
	op->width = op->scalar ? XMM_BYTES : MAX(instruction->avx.vector_length / 8, XMM_BYTES);
	op->zeroes_masked = instruction->avx.mask.mode == ZYDIS_MASK_MODE_ZEROING ||
			    instruction->avx.mask.mode == ZYDIS_MASK_MODE_CONTROL_ZEROING;
	op->broadcasts = instruction->avx.broadcast.mode != ZYDIS_BROADCAST_MODE_INVALID &&
			 !instruction->avx.broadcast.is_static;
	op->inexact = instruction->avx.rounding.mode != ZYDIS_ROUNDING_MODE_INVALID;
}

void decode_vector(struct op_decoder *decoder, const struct decoded *decoded, struct op *op)
{
	const ZydisDecodedInstruction *instruction = &decoded->instruction;
	struct vector_meaning *meaning = &decoder->meanings[instruction->mnemonic];

	if (!meaning->looked_up)
		*meaning = vector_meaning_of(instruction);
	op->is_vector = true;
	op->operation = meaning->operation;
	op->size = meaning->size;
	op->from_size = meaning->from_size;
	op->scalar = meaning->scalar && meaning->kind != OP_SHUFFLE;
	take_encoding(instruction, op);
	count_lanes(meaning, op);

	/* It writes a pair of masks, of which Zydis lists one. */
	if (instruction->meta.category == ZYDIS_CATEGORY_AVX512_VP2INTERSECT)
		op->vectors_written |= vector_bit(decoded->places[0] ^ 1);
	if (decoded->count == 0) {
		/* VZEROUPPER and VZEROALL, for which Zydis lists no operands. */
		op->kind = meaning->kind;
		op->vectors_written = op->kind == OP_ZERO_UPPER ? 0 : UINT16_MAX;
		return;
	}
	if (meaning->kind == OP_UNKNOWN || decoded->is_odd ||
	    decoded->count < 2 - decoded->has_immediate)
		return;

	op->kind = meaning->kind;
	if (decoded->count == 1) {
		/* SSE's shifts by an immediate have one register for both roles. */
		struct decoded twice = *decoded;

		twice.places[twice.count++] = twice.places[0];
		take_operands(&twice, op);
	} else {
		take_operands(decoded, op);
	}
	if (op->kind != OP_UNKNOWN)
		op->vectors_read = vector_bit(op->a) | vector_bit(op->b) | vector_bit(op->c) |
				   (op->scalar && op->upper != op->a ? 0 : vector_bit(op->upper)) |
				   (op->write_mask ? vector_bit(PLACE_MASK + op->write_mask) : 0);
}
