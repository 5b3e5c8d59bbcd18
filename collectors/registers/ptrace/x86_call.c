#include "collectors/registers/ptrace/call.h"

#include <errno.h>
#include <linux/audit.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/user.h>

#define ERESTARTNOHAND 514 /* The kernel's own: restart, or EINTR if a handler runs. */
#define SYSCALL 0x050f
#define INT_80 0x80cd
#define USER32_CS 0x23
#define EXECVE_OR_FAULT 0xf4050f0000003bb8 /* mov $59, %eax; syscall; hlt */

#define AT(name) offsetof(struct user_regs_struct, name)

static const size_t argument_places[2][6] = {
	{ AT(rdi), AT(rsi), AT(rdx), AT(r10), AT(r8), AT(r9) },
	{ AT(rbx), AT(rcx), AT(rdx), AT(rsi), AT(rdi), AT(rbp) },
};

/* The 32-bit calls that the callers tell apart, and whose arguments are laid out alike. */
static const struct {
	long ours, theirs;
} numbers_32[] = {
	{ SYS_read, 3 },	{ SYS_write, 4 },    { SYS_close, 6 },
	{ SYS_getrandom, 355 }, { SYS_sendto, 369 }, { SYS_recvfrom, 371 },
};

static long translate(long number, bool to_32)
{
	for (size_t i = 0; i < ARRAY_LEN(numbers_32); i++)
		if (number == (to_32 ? numbers_32[i].ours : numbers_32[i].theirs))
			return to_32 ? numbers_32[i].theirs : numbers_32[i].ours;
	return -1;
}

static unsigned long long *argument(struct user_regs_struct *registers, const struct call *call,
				    size_t index)
{
	return (void *)((char *)registers + argument_places[call->is_32_bit][index]);
}

/* On the way into a signal handler the registers still name a call, but are no longer its own. */
static bool follows_call(pid_t tid, uint64_t address)
{
	uint16_t code = ptrace(PTRACE_PEEKTEXT, tid, (void *)(address - sizeof(code)), NULL);

	return code == SYSCALL || code == INT_80;
}

int call_read(pid_t tid, struct call *ret)
{
	struct __ptrace_syscall_info info;
	struct user_regs_struct registers;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) < 0)
		return -errno;
	if ((int64_t)registers.orig_rax < 0 || !follows_call(tid, registers.rip))
		return -ENOENT;
	if (ptrace(PTRACE_GET_SYSCALL_INFO, tid, (void *)sizeof(info), &info) < 0)
		return -errno;

	/* A 64-bit program can make 32-bit calls too. */
	bool is_32_bit = info.arch == AUDIT_ARCH_I386 || registers.cs == USER32_CS;
	long number = (long)registers.orig_rax;

	*ret = (struct call){
		.number = is_32_bit ? translate(number, false) : number,
		.result = is_32_bit ? (int32_t)registers.rax : (int64_t)registers.rax,
		.return_address = registers.rip,
		.is_32_bit = is_32_bit,
	};
	for (size_t i = 0; i < ARRAY_LEN(ret->arguments); i++)
		ret->arguments[i] = *argument(&registers, ret, i);
	return 0;
}

static int set_registers(pid_t tid, const struct call *call, uint64_t address, int64_t rax)
{
	struct user_regs_struct registers;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) < 0)
		return -errno;
	for (size_t i = 0; i < ARRAY_LEN(call->arguments); i++)
		*argument(&registers, call, i) = call->arguments[i];
	registers.rip = address;
	registers.rax = rax;
	return ptrace(PTRACE_SETREGS, tid, NULL, &registers) < 0 ? -errno : 0;
}

int call_return(pid_t tid, const struct call *call)
{
	/* The next stop must not pair these arguments with the number of another call. */
	if (ptrace(PTRACE_POKEUSER, tid, (void *)AT(orig_rax), (void *)-1L) < 0)
		return -errno;
	return set_registers(tid, call, call->return_address, call->result);
}

int call_make(pid_t tid, const struct call *call)
{
	return set_registers(tid, call, call->return_address - sizeof(uint16_t),
			     call->is_32_bit ? translate(call->number, true) : call->number);
}

int call_restart(pid_t tid, const struct call *call)
{
	return set_registers(tid, call, call->return_address, -ERESTARTNOHAND);
}

int call_execute(pid_t tid, uint64_t path)
{
	struct user_regs_struct registers;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &registers) < 0)
		return -errno;
	if (registers.cs == USER32_CS)
		return -ENOEXEC;

	errno = 0;
	uint64_t argc = ptrace(PTRACE_PEEKDATA, tid, (void *)registers.rsp, NULL);
	if (errno != 0)
		return -errno;

	registers.rdi = path;
	registers.rsi = registers.rsp + sizeof(argc);
	registers.rdx = registers.rsi + (argc + 1) * sizeof(char *);
	if (ptrace(PTRACE_POKETEXT, tid, (void *)registers.rip, (void *)EXECVE_OR_FAULT) < 0 ||
	    ptrace(PTRACE_SETREGS, tid, NULL, &registers) < 0)
		return -errno;
	return 0;
}
