/* The system call that a thread is returning from, read and changed while ptrace has it stopped.
 * Each architecture has its own implementation. Errors are negative errno values. */
#pragma once

#include <vecmond/base.h>

#include <sys/types.h>

struct call {
	long number; /* As in this program's <sys/syscall.h>, or -1 if it has no such number. */
	uint64_t arguments[6];
	int64_t result;
	uint64_t return_address;
	bool is_32_bit;
};

/* At a stop on the way back to user mode. Returns -ENOENT if the thread was not in a call. */
int call_read(pid_t tid, struct call *ret);

/* The thread will go on as if this call had just returned. */
int call_return(pid_t tid, const struct call *call);

/* The thread will make this call next, with the instruction before its return address. */
int call_make(pid_t tid, const struct call *call);

/* Repeats a call that failed with EINTR, unless a signal handler runs first. */
int call_restart(pid_t tid, const struct call *call);

/* At the stop that follows execve(): the thread will execute the program at `path`, an address of
 * its own, with the arguments and environment that it has just been given. */
int call_execute(pid_t tid, uint64_t path);
