#include "collectors/tracer/x86/remote.h"

#include <vecmond/proc.h>

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>

#define AT_CALL (SIGTRAP | 0x80)
#define RED_ZONE 128
#define VDSO_MAX 32768
#define NAP_NS (10 * NS_PER_MS)
#define FAULTS (SIGNAL_BIT(SIGFPE) | SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL))

size_t remote_read(pid_t tid, uint64_t address, void *target, size_t size)
{
	struct iovec local = { target, size }, remote = { (void *)address, size };
	ssize_t copied = process_vm_readv(tid, &local, 1, &remote, 1, 0);

	return MAX(copied, 0);
}

static bool write_memory(pid_t tid, uint64_t address, void *source, size_t size)
{
	struct iovec local = { source, size }, remote = { (void *)address, size };

	return process_vm_writev(tid, &local, 1, &remote, 1, 0) == (ssize_t)size;
}

uint64_t remote_blocked(pid_t tid)
{
	uint64_t signals = 0;

	ptrace(PTRACE_GETSIGMASK, tid, (void *)sizeof(signals), &signals);
	return signals;
}

void remote_set_blocked(pid_t tid, uint64_t signals)
{
	ptrace(PTRACE_SETSIGMASK, tid, (void *)sizeof(signals), &signals);
}

/* A first thread that has died is not reported while others remain, so no wait may block. */
int remote_await(pid_t tid, uint64_t patience_ns, siginfo_t *ret)
{
	uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);
	struct task_status status;
	sigset_t child;

	sigemptyset(&child);
	sigaddset(&child, SIGCHLD);
	for (;;) {
		*ret = (siginfo_t){ 0 };
		if (waitid(P_PID, tid, ret, WEXITED | WNOHANG | WNOWAIT | __WALL) < 0)
			return -ESRCH;
		if (ret->si_pid != 0)
			break;
		if (clock_ns(CLOCK_MONOTONIC) - began_ns > patience_ns)
			return -ETIMEDOUT;
		if (sigtimedwait(&child, NULL, &(struct timespec){ .tv_nsec = NAP_NS }) < 0 &&
		    (task_read_status(tid, tid, &status) < 0 || status.ended))
			return -ESRCH;
	}

	int event = ret->si_status >> 8;

	return ret->si_code != CLD_TRAPPED || event == PTRACE_EVENT_EXIT ||
			       event == PTRACE_EVENT_EXEC
		       ? -ESRCH
		       : 0;
}

/* Resumes the thread until a stop of its own making, and returns that stop's status. Signals that
 * cannot be blocked meanwhile are added to *owed. */
static int run(pid_t tid, enum __ptrace_request how, uint64_t *owed, bool *disturbed)
{
	siginfo_t news, why;

	for (;;) {
		if (ptrace(how, tid, NULL, NULL) < 0 || remote_await(tid, UINT64_MAX, &news) < 0)
			return -ESRCH;
		waitid(P_PID, tid, &why, WSTOPPED | WNOHANG | __WALL);
		if (news.si_status >> 8)
			*disturbed = true;
		else if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &why) == 0 && why.si_code <= 0)
			*owed |= SIGNAL_BIT(news.si_status);
		else
			return news.si_status;
	}
}

static void finish(pid_t tid, uint64_t blocked, uint64_t owed)
{
	remote_set_blocked(tid, blocked);
	for (int signal = 1; signal < SIGRTMIN; signal++)
		if (owed & SIGNAL_BIT(signal))
			kill(tid, signal); /* A thread's id stands for its process. */
}

/* A fault or a step that finds its signal blocked would cost the program its handler. */
int remote_step(pid_t tid, bool *disturbed)
{
	uint64_t blocked = remote_blocked(tid), owed = 0;

	remote_set_blocked(tid, (blocked | ~FAULTS) & ~SIGNAL_BIT(SIGTRAP));
	int status = run(tid, PTRACE_SINGLESTEP, &owed, disturbed);
	finish(tid, blocked, owed);
	return status == SIGTRAP ? 0 : status;
}

/* The vDSO has one, for the clocks that it cannot read by itself. Returns 0 if there is none. */
static uint64_t find_syscall_instruction(pid_t tid)
{
	uint8_t code[VDSO_MAX];
	struct mapping mapping;
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d/maps", tid);
	CLEANUP(memory_map_close) struct memory_map map = memory_map_open(AT_FDCWD, path);
	do {
		if (!memory_map_next(&map, &mapping))
			return 0;
	} while (strcmp(mapping.path, "[vdso]") != 0);

	size_t size = MIN(mapping.end - mapping.start, sizeof(code));
	const uint8_t *found =
		memmem(code, remote_read(tid, mapping.start, code, size), "\x0f\x05", 2);

	return found ? mapping.start + (found - code) : 0;
}

static int make_call(pid_t tid, struct user_regs_struct *registers, bool *disturbed)
{
	uint64_t blocked = remote_blocked(tid), owed = 0;

	remote_set_blocked(tid, ~UINT64_C(0));
	bool was_made = ptrace(PTRACE_SETREGS, tid, NULL, registers) == 0;
	for (int stops = 0; was_made && stops < 2; stops++) /* On the way in, and out. */
		was_made = run(tid, PTRACE_SYSCALL, &owed, disturbed) == AT_CALL;
	finish(tid, blocked, owed);
	return was_made && ptrace(PTRACE_GETREGS, tid, NULL, registers) == 0 ? (int)registers->rax
									     : -ESRCH;
}

int remote_sigaction(pid_t tid, int signal, bool set, struct kernel_action *action, bool *disturbed)
{
	struct user_regs_struct saved, call;
	struct kernel_action covered;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &saved) < 0)
		return -errno;

	/* What lies there is put back, since a runtime with small stacks may be using it. */
	uint64_t place = saved.rsp - RED_ZONE - sizeof(*action);

	call = saved;
	call.rip = find_syscall_instruction(tid);
	call.orig_rax = -1;
	call.rax = SYS_rt_sigaction;
	call.rdi = signal;
	call.rsi = set ? place : 0;
	call.rdx = set ? 0 : place;
	call.r10 = sizeof(action->mask);
	if (!call.rip || remote_read(tid, place, &covered, sizeof(covered)) != sizeof(covered) ||
	    !write_memory(tid, place, action, sizeof(*action)))
		return -EFAULT;

	int r = make_call(tid, &call, disturbed);
	if (r == -ESRCH)
		return r;
	remote_read(tid, place, action, sizeof(*action));
	write_memory(tid, place, &covered, sizeof(covered));
	ptrace(PTRACE_SETREGS, tid, NULL, &saved);
	return r;
}
