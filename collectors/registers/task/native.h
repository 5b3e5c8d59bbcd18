/* What the back ends need to know of the architecture that vecmond was built for. */
#pragma once

#include "collectors/registers/task/xsave.h"

#include <errno.h>
#include <sys/ptrace.h>
#include <sys/uio.h>

struct native {
	enum isa isa;
	enum isa compat_isa;	   /* Of a 32-bit task. */
	size_t saved_bytes;	   /* How much of a task's saved state the BPF program copies. */
	size_t compacted_bytes;	   /* x86-64: the same, if the kernel has compacted it. */
	struct xsave_layout xsave; /* x86-64 */
	bool has_sve;		   /* arm64 */
};

void native_detect(struct native *ret);

/* Reads the saved_bytes that the BPF program copied. */
int native_read_saved(const struct native *native, const void *saved, struct vector_registers *ret);

/* Reads capture's task, which the calling thread has stopped with ptrace. Sets either in_kernel, if
 * the task was in a system call, or isa, location.address and registers. */
int native_read_stopped(const struct native *native, struct capture *capture,
			struct vector_registers *registers);

struct general_registers {
	uint64_t dwarf[CAPTURE_GENERAL]; /* As in a captured stack. */
	uint64_t address;
	uint64_t stack_pointer;
	uint64_t thread_pointer;
	uint64_t flags; /* x86-64 only. */
};

/* Of a stopped task too. Returns -ENOEXEC for a 32-bit one. */
int native_read_general(pid_t tid, struct general_registers *ret);

static inline ssize_t read_register_set(pid_t tid, uintptr_t type, void *buffer, size_t size)
{
	struct iovec vector = { buffer, size };

	return ptrace(PTRACE_GETREGSET, tid, (void *)type, &vector) < 0 ? -errno
									: (ssize_t)vector.iov_len;
}
