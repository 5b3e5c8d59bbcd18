#include "collectors/registers/task/native.h"

#include <cpuid.h>
#include <elf.h>
#include <immintrin.h>
#include <sys/user.h>

#define LEAF_XSAVE 0xd
#define USER32_CS 0x23
#define XSAVE_VECTOR_BYTES_MAX 4096

/* A CPU may call any state "in use" at any time, and QEMU's emulated one always does. */
__attribute__((target("avx,xsave"))) static bool upper_stays_in_use(void)
{
	_Alignas(64) uint64_t area[XSAVE_VECTOR_BYTES_MAX / sizeof(uint64_t)] = { 0 };

	_mm256_zeroupper();
	_xsave(area, 1 << XSAVE_YMM_UPPER);
	return area[XSAVE_LEGACY_BYTES / sizeof(uint64_t)] & 1 << XSAVE_YMM_UPPER;
}

static void detect_xsave(struct xsave_layout *layout)
{
	unsigned eax, ebx, ecx, edx;

	__cpuid(1, eax, ebx, ecx, edx);
	if (!(ecx & bit_OSXSAVE))
		return;

	__asm__("xgetbv" : "=a"(eax), "=d"(edx) : "c"(0));
	layout->features = (uint64_t)edx << 32 | eax;
	for (unsigned i = XSAVE_YMM_UPPER; i < XSAVE_COMPONENTS; i++) {
		__cpuid_count(LEAF_XSAVE, i, eax, ebx, ecx, edx);
		layout->components[i].size = eax;
		layout->components[i].offset = ebx;
		layout->components[i].aligned = ecx & 2;
	}
	layout->upper_untracked = layout->features & 1 << XSAVE_YMM_UPPER && upper_stays_in_use();
}

void native_detect(struct native *ret)
{
	*ret = (struct native){ .isa = ISA_X86_64, .compat_isa = ISA_X86_32 };
	detect_xsave(&ret->xsave);
	ret->saved_bytes = xsave_size(&ret->xsave);
	ret->compacted_bytes = MIN(xsave_compacted_size(&ret->xsave), ret->saved_bytes);
}

int native_read_saved(const struct native *native, const void *saved, struct vector_registers *ret)
{
	return xsave_read(&native->xsave, saved, native->saved_bytes, ret);
}

int native_read_stopped(const struct native *native, struct capture *capture,
			struct vector_registers *registers)
{
	pid_t tid = (pid_t)capture->task.tid;
	struct user_regs_struct general;
	uint8_t area[XSAVE_VECTOR_BYTES_MAX];

	/* Unlike a register set, this request gives the 64-bit layout for a 32-bit task too. */
	if (ptrace(PTRACE_GETREGS, tid, NULL, &general) < 0)
		return -errno;
	capture->in_kernel = (int64_t)general.orig_rax >= 0;
	capture->system_call = (int32_t)general.orig_rax;
	if (capture->in_kernel)
		return 0;

	capture->isa = general.cs == USER32_CS ? ISA_X86_32 : ISA_X86_64;
	capture->location.address = general.rip;

	ssize_t size = read_register_set(tid, native->xsave.features ? NT_X86_XSTATE : NT_PRFPREG,
					 area, MIN(native->saved_bytes, sizeof(area)));
	return size < 0 ? (int)size : xsave_read(&native->xsave, area, size, registers);
}

int native_read_general(pid_t tid, struct general_registers *ret)
{
	struct user_regs_struct r;

	if (ptrace(PTRACE_GETREGS, tid, NULL, &r) < 0)
		return -errno;
	if (r.cs == USER32_CS)
		return -ENOEXEC;
	*ret = (struct general_registers){
		.dwarf = { r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9,
			   r.r10, r.r11, r.r12, r.r13, r.r14, r.r15 },
		.address = r.rip,
		.stack_pointer = r.rsp,
		.thread_pointer = r.fs_base,
		.flags = r.eflags,
	};
	return 0;
}
