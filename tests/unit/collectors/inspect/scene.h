/* Captures made to order: code in assembly language, and registers that start as zeros. */
#pragma once

#include "tests/unit/unit.h"

#include <vecmond/inspect.h>

struct scene {
	struct capture capture;
	struct vector_registers registers;
};

/* Assembles statements separated by semicolons, with the instruction pointer at the label "ip",
 * between runs of nop. Returns NULL, having reported a skip, without the assembler for this ISA.
 * The scene lasts until the next call. */
struct scene *scene_of(enum isa isa, const char *code);

/* Sets every lane of a register. */
void scene_fill(struct scene *scene, unsigned vector, enum element element, uint64_t bits);

struct observation scene_inspect(const struct scene *scene);

/* Checks the class and width that a sample just after each instruction is charged to. */
struct class_case {
	const char *code;
	const char *class_and_width;
};

void check_classes(enum isa isa, const struct class_case cases[], size_t count);

#define SCENE(name, isa, code)                                                                     \
	struct scene *name = scene_of(isa, code);                                                  \
	if (!name)                                                                                 \
	return

#define F32_ONE 0x3f800000
#define F32_NAN 0x7fc00000
#define F32_INF 0x7f800000
#define F32_TINY 0x00011111
#define F64_ONE UINT64_C(0x3ff0000000000000)
#define F64_NAN UINT64_C(0xfff8000000000000)
#define F16_NAN 0x7e00 /* A large number as BF16. */
#define BF16_NAN 0x7fc0
