/* Turns machine code into ops, with Zydis. */
#pragma once

#include "collectors/replay/x86/op.h"

#include <Zydis/Zydis.h>

/* Where control goes after an instruction. */
enum ending {
	ENDS_NEXT,
	ENDS_BRANCH,
	ENDS_JUMP,
	ENDS_CALL,
	ENDS_RETURN,
	ENDS_SYSTEM_CALL,
	ENDS_UNREADABLE, /* Also for an instruction whose work or way on cannot be told. */
};

struct flow {
	enum ending ending;
	uint8_t condition;
	bool computed; /* If so, the op leaves the target in PLACE_TARGET. */
	uint64_t target;
};

/* What a vector mnemonic means. It is worked out from the name, when that is first met. */
struct vector_meaning {
	bool looked_up;
	bool scalar;
	uint8_t kind;
	uint8_t operation;
	uint8_t size;
	uint8_t from_size;
	uint8_t class;
	uint8_t element;
};

struct op_decoder {
	ZydisDecoder zydis;
	struct vector_meaning meanings[ZYDIS_MNEMONIC_MAX_VALUE + 1];
};

/* An instruction on its way to become an op. */
struct decoded {
	ZydisDecodedInstruction instruction;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
	/* The visible operands, without immediates and the write mask. */
	uint8_t places[ZYDIS_MAX_OPERAND_COUNT];
	uint8_t sizes[ZYDIS_MAX_OPERAND_COUNT];
	uint8_t count;
	bool has_immediate;
	bool is_odd; /* It has an operand that ops cannot express, so its results are unknown. */
};

/* The decoder must be zeroed. */
void op_decoder_init(struct op_decoder *decoder);

/* Decodes the instruction at the start of code, which is at an address in the process. */
struct flow op_decode(struct op_decoder *decoder, const uint8_t *code, size_t size,
		      uint64_t address, struct op *op);

/* The two halves of op_decode(), for an op whose operands and effects are filled in. */
void decode_integer(const struct decoded *decoded, struct op *op);
void decode_vector(struct op_decoder *decoder, const struct decoded *decoded, struct op *op);

struct vector_meaning vector_meaning_of(const ZydisDecodedInstruction *instruction);
