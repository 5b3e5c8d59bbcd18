/* Makes a stopped x86-64 thread do one small thing, and waits for it. No signal of its program's
 * gets through meanwhile, and none is lost. Errors are negative errno values. */
#pragma once

#include <vecmond/base.h>

#include <signal.h>

#define SIGNAL_BIT(signal) (UINT64_C(1) << ((signal) - 1))

/* As rt_sigaction(2) takes it. */
struct kernel_action {
	uint64_t handler;
	uint64_t flags;
	uint64_t restorer;
	uint64_t mask;
};

/* Returns how many bytes could be read. */
size_t remote_read(pid_t tid, uint64_t address, void *target, size_t size);

uint64_t remote_blocked(pid_t tid);
void remote_set_blocked(pid_t tid, uint64_t signals);

/* Waits until the thread is in a stop, whose report stays there for the taking. Returns -ESRCH if
 * it is ending, and -ETIMEDOUT. */
int remote_await(pid_t tid, uint64_t patience_ns, siginfo_t *ret);

/* Runs one instruction. Returns 0, or the signal with which it faulted. The thread is then in that
 * signal's stop. Sets *disturbed if a stop for job control, or one that was asked for, was used up.
 */
int remote_step(pid_t tid, bool *disturbed);

/* Sets or gets the action for a signal. The thread must not be in a call that is to restart. */
int remote_sigaction(pid_t tid, int signal, bool set, struct kernel_action *action,
		     bool *disturbed);
