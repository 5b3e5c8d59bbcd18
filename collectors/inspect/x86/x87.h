/* What an x87 instruction computes, and what it does to the stack of registers. */
#pragma once

#include "collectors/inspect/instruction.h"

#include <Zydis/Zydis.h>

#define X87_REGISTERS (((UINT64_C(1) << CAPTURE_X87) - 1) << VECTOR_X87)

/* An instruction whose effect on the stack is not known here ends the window. */
void x87_describe(const ZydisDecodedInstruction *decoded, struct instruction *instruction);
