/* Gets out of a function that has no unwind data, as the kernels of BLAS libraries have none.
 *
 * Every path from an instruction to the function's return undoes its frame in the same way. So one
 * is followed, whatever its branches would really do, with the few instructions that move
 * registers and the stack played on the capture. It needs neither symbols nor the function's start.
 */
#pragma once

#include "daemon/resolver/unwind/machine.h"

/* Makes the machine the caller's, or leaves it and returns false. */
bool epilogue_follow(struct unwinding *unwinding, struct machine *machine);

/* Whether an address is in code, just after a call. */
bool is_return_address(const struct unwinding *unwinding, uint64_t address);

/* The rest is for the instruction sets. */

#define PATH_STORES_MAX 64
#define PATH_BRANCHES 4096

struct path {
	const struct captured_stack *stack;
	struct machine machine;
	size_t store_count;
	struct {
		uint64_t address;
		struct word word;
	} stores[PATH_STORES_MAX];
	bool turned[PATH_BRANCHES]; /* By a hash of the branch's address. */
};

enum step { STEP_ON, STEP_RETURNED, STEP_LOST };

struct word path_load(const struct path *path, struct word address);
void path_store(struct path *path, struct word address, struct word word);

/* Takes or passes a conditional branch. The machine is at the instruction after it. */
void path_branch(struct path *path, uint64_t target);

enum step x86_step(struct path *path, const uint8_t *code, size_t size);
enum step arm64_step(struct path *path, uint32_t instruction);
bool arm64_is_call(uint32_t instruction);
