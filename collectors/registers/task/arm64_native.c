#include "collectors/registers/task/arm64_record.h"
#include "collectors/registers/task/arm64_state.h"
#include "collectors/registers/task/native.h"

#include <asm/ptrace.h>
#include <elf.h>
#include <string.h>
#include <sys/auxv.h>

#define SVC_0 0xd4000001
#define SVE_QUADWORDS_MAX 16
#define NT_ARM_STREAMING_SVE 0x40b

void native_detect(struct native *ret)
{
	*ret = (struct native){
		.isa = ISA_ARM64,
		.compat_isa = ISA_UNKNOWN,
		.saved_bytes = sizeof(struct record_arm64_state),
		.has_sve = getauxval(AT_HWCAP) & HWCAP_SVE,
	};
}

int native_read_saved(const struct native *native, const void *saved, struct vector_registers *ret)
{
	const struct record_arm64_state *record = saved;
	struct arm64_state state = {
		.vectors = (const uint8_t *)record->vectors,
		.vector_stride = record->sve_live ? sizeof(record->vectors[0]) : 16,
		.predicates = record->sve_live ? (const uint8_t *)record->predicates : NULL,
		.predicate_stride = sizeof(record->predicates[0]),
		.sve_bytes = native->has_sve || record->sve_live ? record->sve_bytes : 0,
		.fpsr = record->fpsr,
		.fpcr = record->fpcr,
	};

	arm64_state_read(&state, ret);
	return 0;
}

/* The kernel forgets a system call before it stops the task. The task is then just past the call,
 * or on it if the call is to be restarted. */
static bool in_system_call(pid_t tid, uint64_t address)
{
	uint64_t pair = ptrace(PTRACE_PEEKTEXT, tid, (void *)(address - sizeof(uint32_t)), NULL);

	return (uint32_t)pair == SVC_0 || pair >> 32 == SVC_0;
}

struct sve_register_set {
	struct user_sve_header header;
	uint8_t rest[SVE_PT_SVE_SIZE(SVE_QUADWORDS_MAX, SVE_PT_REGS_SVE)];
};

/* Points state at the Z and P registers, if they are live. */
static void find_sve(pid_t tid, uintptr_t type, struct sve_register_set *set,
		     struct arm64_state *state)
{
	ssize_t size = read_register_set(tid, type, set, sizeof(*set));

	if (size < (ssize_t)sizeof(set->header))
		return;
	if (type == NT_ARM_SVE)
		state->sve_bytes = set->header.vl;

	size_t quadwords = sve_vq_from_vl(set->header.vl);

	if (!(set->header.flags & SVE_PT_REGS_SVE) ||
	    (size_t)size < SVE_PT_SVE_FFR_OFFSET(quadwords))
		return;
	state->sve_bytes = set->header.vl;
	state->vectors = (const uint8_t *)set + SVE_PT_SVE_ZREGS_OFFSET;
	state->vector_stride = SVE_PT_SVE_ZREG_SIZE(quadwords);
	state->predicates = (const uint8_t *)set + SVE_PT_SVE_PREGS_OFFSET(quadwords);
	state->predicate_stride = SVE_PT_SVE_PREG_SIZE(quadwords);
}

static int read_vectors(const struct native *native, pid_t tid, struct vector_registers *ret)
{
	struct user_fpsimd_state neon;
	struct sve_register_set sve;

	ssize_t size = read_register_set(tid, NT_PRFPREG, &neon, sizeof(neon));
	if (size < 0)
		return (int)size;

	struct arm64_state state = {
		.vectors = (const uint8_t *)neon.vregs,
		.vector_stride = sizeof(neon.vregs[0]),
		.fpsr = neon.fpsr,
		.fpcr = neon.fpcr,
	};

	if (native->has_sve)
		find_sve(tid, NT_ARM_SVE, &sve, &state);
	if (!state.predicates)
		find_sve(tid, NT_ARM_STREAMING_SVE, &sve, &state);
	arm64_state_read(&state, ret);
	return 0;
}

int native_read_stopped(const struct native *native, struct capture *capture,
			struct vector_registers *registers)
{
	pid_t tid = (pid_t)capture->task.tid;
	struct user_pt_regs general;

	ssize_t size = read_register_set(tid, NT_PRSTATUS, &general, sizeof(general));
	if (size != sizeof(general)) /* A 32-bit task has fewer, and cannot be inspected. */
		return size < 0 ? (int)size : -ENOEXEC;
	capture->in_kernel = in_system_call(tid, general.pc);
	capture->system_call = (int32_t)general.regs[8];
	if (capture->in_kernel)
		return 0;

	capture->isa = ISA_ARM64;
	capture->location.address = general.pc;
	return read_vectors(native, tid, registers);
}

int native_read_general(pid_t tid, struct general_registers *ret)
{
	struct user_pt_regs general;

	ssize_t size = read_register_set(tid, NT_PRSTATUS, &general, sizeof(general));
	if (size != sizeof(general))
		return size < 0 ? (int)size : -ENOEXEC;

	*ret = (struct general_registers){ .address = general.pc, .stack_pointer = general.sp };
	memcpy(ret->dwarf, general.regs, sizeof(general.regs));
	ret->dwarf[ARRAY_LEN(general.regs)] = general.sp;
	read_register_set(tid, NT_ARM_TLS, &ret->thread_pointer, sizeof(ret->thread_pointer));
	return 0;
}
