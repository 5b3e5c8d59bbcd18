#include "collectors/registers/ptrace/call.h"
#include "collectors/registers/ptrace/thread_list.h"
#include "collectors/registers/task/native.h"

#include <asm/ptrace.h>
#include <elf.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>

#define SVC_0 0xd4000001
#define MOV_X0_X3 0xaa0303e0
#define NUMBER 8	       /* The register that holds it. */
#define SIGNAL_FRAME_MAX 16384 /* With the longest SVE registers. */

static int get_registers(pid_t tid, struct user_pt_regs *ret)
{
	ssize_t size = read_register_set(tid, NT_PRSTATUS, ret, sizeof(*ret));

	return size == sizeof(*ret) ? 0 : size < 0 ? (int)size : -ENOEXEC; /* A 32-bit task. */
}

static int put_registers(pid_t tid, struct user_pt_regs *registers)
{
	struct iovec vector = { registers, sizeof(*registers) };

	return ptrace(PTRACE_SETREGSET, tid, (void *)NT_PRSTATUS, &vector) < 0 ? -errno : 0;
}

/* The result has replaced it. The kernel has a copy, which it tells only at a stop for seccomp. */
static int get_first_argument(pid_t tid, uint64_t *ret)
{
	siginfo_t real,
		pretended = { .si_signo = SIGTRAP, .si_code = SIGTRAP | PTRACE_EVENT_SECCOMP << 8 };
	struct __ptrace_syscall_info info = { 0 };

	if (ptrace(PTRACE_GETSIGINFO, tid, NULL, &real) < 0 ||
	    ptrace(PTRACE_SETSIGINFO, tid, NULL, &pretended) < 0)
		return -errno;
	ptrace(PTRACE_GET_SYSCALL_INFO, tid, (void *)sizeof(info), &info);
	ptrace(PTRACE_SETSIGINFO, tid, NULL, &real);
	*ret = info.seccomp.args[0];
	return info.op == PTRACE_SYSCALL_INFO_SECCOMP ? 0 : -ENOENT;
}

/* A thread that is back from a signal handler looks as if it came from the call that the signal
 * ended, but its first argument is lost. The frame that it restored still lies below its stack. */
static bool is_back_from_handler(pid_t tid, const struct user_pt_regs *registers)
{
	char stack[SIGNAL_FRAME_MAX];

	for (size_t size = sizeof(stack); size > 0; size -= sizeof(stack) / 16) {
		struct iovec local = { stack, size },
			     remote = { (void *)(registers->sp - size), size };

		if (process_vm_readv(tid, &local, 1, &remote, 1, 0) == (ssize_t)size)
			return memmem(stack, size, registers,
				      offsetof(struct user_pt_regs, pstate));
	}
	return false;
}

/* The kernel has forgotten the call by now, and has stepped back onto one that it will restart. */
int call_read(pid_t tid, struct call *ret)
{
	struct user_pt_regs registers;

	int r = get_registers(tid, &registers);
	if (r < 0)
		return r;

	uint32_t code = ptrace(PTRACE_PEEKTEXT, tid, (void *)(registers.pc - sizeof(code)), NULL);

	/* Go, which handles SIGURG, has its frames on another stack. It copes with both harms. */
	if (code != SVC_0 || is_back_from_handler(tid, &registers) ||
	    thread_status_field(tid, "SigCgt", 16) >> (SIGURG - 1) & 1)
		return -ENOENT;

	*ret = (struct call){ .number = (long)registers.regs[NUMBER],
			      .result = (int64_t)registers.regs[0],
			      .return_address = registers.pc };
	memcpy(ret->arguments, registers.regs, sizeof(ret->arguments));
	return get_first_argument(tid, &ret->arguments[0]);
}

static int set_registers(pid_t tid, const struct call *call, uint64_t address, uint64_t x0)
{
	struct user_pt_regs registers;

	int r = get_registers(tid, &registers);
	if (r < 0)
		return r;
	memcpy(registers.regs, call->arguments, sizeof(call->arguments));
	registers.regs[0] = x0;
	registers.regs[NUMBER] = call->number;
	registers.pc = address;
	return put_registers(tid, &registers);
}

int call_return(pid_t tid, const struct call *call)
{
	return set_registers(tid, call, call->return_address, call->result);
}

int call_make(pid_t tid, const struct call *call)
{
	return set_registers(tid, call, call->return_address - sizeof(uint32_t),
			     call->arguments[0]);
}

/* The kernel is past deciding on a restart, so this looks for a handler that is due. */
int call_restart(pid_t tid, const struct call *call)
{
	uint64_t pending =
		thread_status_field(tid, "SigPnd", 16) | thread_status_field(tid, "ShdPnd", 16);

	if (pending & thread_status_field(tid, "SigCgt", 16) &
	    ~thread_status_field(tid, "SigBlk", 16))
		return 0;
	return call_make(tid, call);
}

int call_execute(pid_t tid, uint64_t path)
{
	struct user_pt_regs registers;

	int r = get_registers(tid, &registers);
	if (r < 0)
		return r;

	errno = 0;
	uint64_t argc = ptrace(PTRACE_PEEKDATA, tid, (void *)registers.sp, NULL);
	if (errno != 0)
		return -errno;

	/* execve() is yet to put its result in x0. Zeros are an undefined instruction. */
	registers.regs[3] = path;
	registers.regs[1] = registers.sp + sizeof(argc);
	registers.regs[2] = registers.regs[1] + (argc + 1) * sizeof(char *);
	registers.regs[NUMBER] = SYS_execve;
	if (ptrace(PTRACE_POKETEXT, tid, (void *)registers.pc,
		   (void *)((uint64_t)SVC_0 << 32 | MOV_X0_X3)) < 0 ||
	    ptrace(PTRACE_POKETEXT, tid, (void *)(registers.pc + sizeof(uint64_t)), NULL) < 0)
		return -errno;
	return put_registers(tid, &registers);
}
