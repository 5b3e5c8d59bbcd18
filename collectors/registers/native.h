/* What the back ends need to know of the architecture that vecmond was built for. */
#pragma once

#include "collectors/registers/xsave.h"

struct native {
	enum isa isa;
	enum isa compat_isa;	   /* Of a 32-bit task. */
	size_t saved_bytes;	   /* How much of a task's saved state the BPF program copies. */
	struct xsave_layout xsave; /* x86-64 */
	bool has_sve;		   /* arm64 */
};

void native_detect(struct native *ret);

/* Reads the saved_bytes that the BPF program copied. */
int native_read_saved(const struct native *native, const void *saved, struct vector_registers *ret);
