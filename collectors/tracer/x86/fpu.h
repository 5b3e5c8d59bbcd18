/* The floating-point state of a stopped x86-64 thread, as far as the tracer changes it. */
#pragma once

#include "collectors/registers/task/xsave.h"

#include <sys/types.h>
#include <sys/user.h>

/* MXCSR's flags. Each exception's mask lies higher by the shift. */
#define FLAG_INVALID 0x01U
#define FLAG_ZERO_DIVIDE 0x04U
#define FLAG_OVERFLOW 0x08U
#define FLAGS_TRAPPED (FLAG_INVALID | FLAG_ZERO_DIVIDE | FLAG_OVERFLOW)
#define MASK_SHIFT 7
#define MASKS_ALL 0x1f80U

#define XSAVE_BYTES_MAX 16384 /* With AMX. The kernel takes an area only whole. */

struct fpu_mode {
	uint32_t mxcsr;
	uint32_t own_masks; /* Those of the three that the program itself would have set. */
};

int fpu_read_mode(pid_t tid, struct fpu_mode *ret);
int fpu_write_mxcsr(pid_t tid, uint32_t mxcsr);

/* A thread is "armed" while the three exceptions are unmasked, so that they trap. */
static inline bool fpu_is_armed(uint32_t mxcsr)
{
	return !(mxcsr & FLAGS_TRAPPED << MASK_SHIFT);
}

/* Unmasks the three exceptions, or leaves them as the program would have them. */
void fpu_arm(pid_t tid, bool armed);

/* All that one instruction can change, but for memory. */
struct fpu_backup {
	struct user_regs_struct general;
	uint8_t area[XSAVE_BYTES_MAX];
	size_t size;
};

int fpu_back_up(const struct xsave_layout *layout, pid_t tid, struct fpu_backup *ret);
void fpu_restore(const struct xsave_layout *layout, pid_t tid, struct fpu_backup *backup);

/* Writes a mark into the NaNs in some lanes of a register. */
void fpu_mark(const struct xsave_layout *layout, pid_t tid, unsigned vector, unsigned lane_bytes,
	      uint32_t lanes, unsigned mark);

/* Takes the marks out of a copy of registers or memory. */
void fpu_unmark(uint8_t *bytes, size_t size);
