/* Reads what the BPF programs copy at a tick from a thread that the caller has stopped with ptrace.
 * Reading a task's memory can block for good. */
#pragma once

#include <vecmond/capture.h>

#include <sys/types.h>

struct stack_copy {
	struct captured_stack stack;
	uint8_t bytes[CAPTURE_STACK_BYTES];
};

/* Fills capture's memory. It needs the task, isa, location.address and code. */
void stopped_read_operands(struct capture *capture);

/* Also for a thread that is in a system call. Returns -ENOEXEC for a 32-bit one. */
int stopped_read_stack(pid_t tid, const struct python_layout *python, struct stack_copy *ret);
