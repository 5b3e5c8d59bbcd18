#include "collectors/registers/ptrace/stop.h"

#include "collectors/registers/ptrace/privileged_exec.h"
#include "collectors/registers/ptrace/thread_list.h"

#include <vecmond/proc.h>

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/wait.h>

/* The si_code of a stop. */
#define INTERRUPTED (SIGTRAP | PTRACE_EVENT_STOP << 8)
#define EXECUTED (SIGTRAP | PTRACE_EVENT_EXEC << 8)
#define AT_CALL (SIGTRAP | 0x80)

#define OPTIONS (PTRACE_O_TRACEEXEC | PTRACE_O_TRACESYSGOOD)

static long request(const struct stop *stop, enum __ptrace_request what, uintptr_t data)
{
	return ptrace(what, stop->tid, NULL, (void *)data);
}

int stop_begin(pid_t pid, pid_t tid, struct stop *ret)
{
	*ret = (struct stop){ .pid = pid, .tid = tid, .changed_ns = clock_ns(CLOCK_MONOTONIC) };
	if (request(ret, PTRACE_SEIZE, OPTIONS) < 0)
		return -errno;
	/* A thread that has just executed a program may have a new id, and stops by itself. */
	request(ret, PTRACE_INTERRUPT, 0);
	return 0;
}

static bool is_own_child(const struct stop *stop)
{
	struct task_status status;

	return stop->tid == stop->pid && task_read_status(stop->pid, stop->tid, &status) == 0 &&
	       status.parent == getpid();
}

/* For a thread that is not stopped. One that has died must be reaped by its tracer before its
 * parent hears of it. If the parent is this process, that would take the exit status away. */
static enum stop_state check_alive(struct stop *stop)
{
	const int flags = WEXITED | WNOHANG | __WALL | __WNOTHREAD;
	siginfo_t info = { 0 };

	if (waitid(P_PID, stop->tid, &info, flags | WNOWAIT) < 0) {
		if (stop->tid == stop->pid)
			return STOP_OVER;
		/* It may have called execve(), which gives a thread the id of its process. */
		stop->transferring = false;
		stop->tid = stop->pid;
		return STOP_PENDING;
	}
	if (info.si_pid == 0 || info.si_code == CLD_TRAPPED)
		return STOP_PENDING;
	if (!is_own_child(stop))
		waitid(P_PID, stop->tid, &info, flags);
	return STOP_OVER;
}

/* A thread that job control has stopped stays so. Detaching fails only if the thread was killed. */
static enum stop_state detach(struct stop *stop, int signal)
{
	if (stop->transferring)
		call_return(stop->tid, &stop->transfer.call);
	stop->transferring = false;
	stop->signal = signal;
	return !stop->kept && request(stop, PTRACE_DETACH, signal) < 0 ? STOP_PENDING : STOP_OVER;
}

static enum stop_state resume(struct stop *stop, int signal)
{
	stop->changed_ns = clock_ns(CLOCK_MONOTONIC);
	request(stop, PTRACE_SYSCALL, signal);
	return STOP_PENDING;
}

static enum stop_state move_next_part(struct stop *stop, int signal)
{
	struct call next;

	if (stop->abandoned || !transfer_next(stop->tid, &stop->transfer, &next) ||
	    call_make(stop->tid, &next) < 0)
		return detach(stop, signal);
	return resume(stop, signal);
}

/* Lets the thread go on from a stop that its program is not to notice. */
static enum stop_state mend(struct stop *stop, int signal)
{
	struct call call;

	if (stop->transferring)
		return move_next_part(stop, signal);
	if (call_read(stop->tid, &call) < 0)
		return detach(stop, signal);

	/* close() has given up the descriptor even if it fails. */
	if (call.result == -EINTR && call.number != SYS_close)
		stop->restarted = call_restart(stop->tid, &call) == 0;
	if (!transfer_find(stop->tid, &call, &stop->transfer))
		return detach(stop, signal);

	/* Without its tracer, the program would take the count of one part for the whole. */
	if (!stop->kept)
		request(stop, PTRACE_SETOPTIONS, OPTIONS | PTRACE_O_EXITKILL);
	stop->transferring = true;
	return move_next_part(stop, signal);
}

/* EINTR, or one of the kernel's own codes that ask for a restart. */
static bool was_interrupted(int64_t result)
{
	return result == -EINTR || (result <= -512 && result >= -516);
}

static enum stop_state follow_call(struct stop *stop)
{
	struct __ptrace_syscall_info info;

	if (ptrace(PTRACE_GET_SYSCALL_INFO, stop->tid, (void *)sizeof(info), &info) < 0)
		return STOP_PENDING;
	if (info.op == PTRACE_SYSCALL_INFO_ENTRY) {
		if (stop->abandoned)
			request(stop, PTRACE_INTERRUPT, 0);
		return resume(stop, 0);
	}
	if (info.exit.rval > 0)
		transfer_count(stop->tid, &stop->transfer, info.exit.rval);
	else if (!was_interrupted(info.exit.rval))
		return detach(stop, 0);
	return move_next_part(stop, 0);
}

/* Such a signal would not have reached the thread, were it not traced. */
static bool is_ignored(pid_t tid, int signal)
{
	uint64_t bit = UINT64_C(1) << (signal - 1);

	if (signal == SIGCHLD || signal == SIGCONT || signal == SIGURG || signal == SIGWINCH)
		return !(thread_status_field(tid, "SigCgt", 16) & bit);
	return thread_status_field(tid, "SigIgn", 16) & bit;
}

enum stop_state stop_advance(struct stop *stop)
{
	siginfo_t why;

	/* This works only on a thread that is stopped. */
	if (request(stop, PTRACE_GETSIGINFO, (uintptr_t)&why) < 0)
		return stop->kept ? STOP_PENDING : check_alive(stop);

	if (why.si_code == INTERRUPTED)
		return stop->transferring ? mend(stop, 0) : STOP_READY;
	if (why.si_code == AT_CALL)
		return follow_call(stop);
	if (why.si_code == EXECUTED) {
		stop->transferring = false;
		privileged_exec_repeat(stop->tid);
		return detach(stop, 0);
	}
	if (why.si_code >> 8 == PTRACE_EVENT_STOP) /* For job control. */
		return detach(stop, 0);
	return (is_ignored(stop->tid, why.si_signo) ? mend : detach)(stop, why.si_signo);
}

enum stop_state stop_end(struct stop *stop)
{
	return mend(stop, 0);
}

void stop_let_run(struct stop *stop)
{
	request(stop, PTRACE_CONT, 0);
}

void stop_ask_again(struct stop *stop)
{
	stop->changed_ns = clock_ns(CLOCK_MONOTONIC);
	request(stop, PTRACE_INTERRUPT, 0);
}

void stop_abandon(struct stop *stop)
{
	stop->abandoned = true;
	stop_ask_again(stop);
}

int stop_probe(pid_t pid, struct problem *problem)
{
	char byte;
	struct iovec local = { &byte, 1 }, nowhere = { NULL, 1 };

	/* Reading memory takes the same right as tracing, and leaves the process alone. */
	int r = process_vm_readv(pid, &local, 1, &nowhere, 1, 0) < 0 && errno != EFAULT ? -errno
											: 0;
	if (r == 0 && thread_status_field(pid, "TracerPid", 10) != 0)
		r = -EPERM;
	if (r == 0)
		return 0;
	return problem_set_remedy(problem, r,
				  "run as root; otherwise the process must be yours and not traced "
				  "already, and kernel.yama.ptrace_scope must be 0, or 1 for a "
				  "command that vecmond starts",
				  "cannot trace process %d: %s", pid, strerror(-r));
}
