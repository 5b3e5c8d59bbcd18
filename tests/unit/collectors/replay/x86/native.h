/* Runs machine code on this CPU, from given registers. */
#pragma once

#include <vecmond/capture.h>

#define NATIVE_DATA_BYTES 320

/* The offsets of its members are written into native.c. */
struct native_state {
	uint8_t vectors[32][64];
	uint64_t masks[8];
	uint64_t generals[16]; /* By encoding. RSP is not loaded, and R15 points to data. */
	uint64_t flags;
	uint8_t data[NATIVE_DATA_BYTES] __attribute__((aligned(64)));
};

/* Fills in how many vectors and masks this CPU has, and how wide. */
void native_sizes(struct vector_registers *registers);

/* The code must leave RSP and R15 alone. Returns false if the CPU refuses it. */
bool native_run(const uint8_t *code, size_t size, struct native_state *state);
