/* What an x86 instruction does, from what Zydis says of it. */
#pragma once

#include "collectors/inspect/instruction.h"

#include <Zydis/Zydis.h>

/* Which operands of an instruction are floating-point numbers in every active lane. */
enum x86_form {
	X86_NOT_JUDGED,
	X86_UNARY,     /* The last operand and the result. */
	X86_BINARY,    /* The last two operands and the result. */
	X86_FUSED,     /* The last three operands and the result. */
	X86_BF16_DOT,  /* The same, but the last two are BF16. */
	X86_COPY,      /* None, but the first takes the lanes of the last unchanged. */
	X86_BROADCAST, /* The same, if the last is one element in memory. */
};

struct x86_kind {
	enum instruction_class class;
	enum x86_form form;
	enum element element; /* By the mnemonic's suffix. */
	bool scalar;
	bool chooses;	      /* See struct instruction. */
	bool reads_last_only; /* Other operands only supply the lanes above a scalar. */
};

/* For an instruction that has a vector register among its operands. */
struct x86_kind x86_vector_kind(const ZydisDecodedInstruction *decoded);
