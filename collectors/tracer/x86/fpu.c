#include "collectors/tracer/x86/fpu.h"

#include "collectors/registers/task/native.h"

#include <vecmond/tracer.h>

#include <elf.h>
#include <string.h>

#define XMM_AT offsetof(struct user_fpregs_struct, xmm_space)

/* A payload has 18 bits that survive conversion between float and double. The top ones tell ours
 * from a program's own, and leave a double's bits 47 to 50 to runtimes that keep tags there. */
#define TAG 0x2d400U
#define DOUBLE_SHIFT 29
#define FLOAT_NAN UINT32_C(0x7fc00000)
#define DOUBLE_NAN UINT64_C(0x7ff8000000000000)

int fpu_read_mode(pid_t tid, struct fpu_mode *ret)
{
	struct user_fpregs_struct state;

	if (ptrace(PTRACE_GETFPREGS, tid, NULL, &state) < 0)
		return -errno;
	/* feenableexcept() and -ffpe-trap unmask an exception for x87 too, which the tracer never
	 * does. There the masks lie where MXCSR has its flags. */
	*ret = (struct fpu_mode){ state.mxcsr, (state.cwd & FLAGS_TRAPPED) << MASK_SHIFT };
	return 0;
}

int fpu_write_mxcsr(pid_t tid, uint32_t mxcsr)
{
	struct user_fpregs_struct state;

	if (ptrace(PTRACE_GETFPREGS, tid, NULL, &state) < 0)
		return -errno;
	state.mxcsr = mxcsr;
	return ptrace(PTRACE_SETFPREGS, tid, NULL, &state) < 0 ? -errno : 0;
}

void fpu_arm(pid_t tid, bool armed)
{
	struct fpu_mode mode = { 0 };

	if (fpu_read_mode(tid, &mode) == 0)
		fpu_write_mxcsr(tid, armed ? mode.mxcsr & ~(FLAGS_TRAPPED << MASK_SHIFT)
					   : mode.mxcsr | mode.own_masks);
}

static uintptr_t register_set_of(const struct xsave_layout *layout)
{
	return layout->features ? NT_X86_XSTATE : NT_PRFPREG;
}

int fpu_back_up(const struct xsave_layout *layout, pid_t tid, struct fpu_backup *ret)
{
	ssize_t size =
		read_register_set(tid, register_set_of(layout), ret->area, sizeof(ret->area));
	if (size < 0)
		return (int)size;
	ret->size = size;
	return ptrace(PTRACE_GETREGS, tid, NULL, &ret->general) < 0 ? -errno : 0;
}

void fpu_restore(const struct xsave_layout *layout, pid_t tid, struct fpu_backup *backup)
{
	ptrace(PTRACE_SETREGSET, tid, (void *)register_set_of(layout),
	       &(struct iovec){ backup->area, backup->size });
	ptrace(PTRACE_SETREGS, tid, NULL, &backup->general);
}

static size_t offset_in_area(const struct xsave_layout *layout, unsigned vector, unsigned byte)
{
	if (vector >= 16)
		return layout->components[XSAVE_ZMM_16_31].offset + (vector - 16) * 64 + byte;
	if (byte >= 32)
		return layout->components[XSAVE_ZMM_UPPER].offset + vector * 32 + byte - 32;
	if (byte >= 16)
		return layout->components[XSAVE_YMM_UPPER].offset + vector * 16 + byte - 16;
	return XMM_AT + vector * 16 + byte;
}

void fpu_mark(const struct xsave_layout *layout, pid_t tid, unsigned vector, unsigned lane_bytes,
	      uint32_t lanes, unsigned mark)
{
	uintptr_t type = register_set_of(layout);
	uint64_t payload = (uint64_t)(TAG | mark) << (lane_bytes == 8 ? DOUBLE_SHIFT : 0);
	uint8_t area[XSAVE_BYTES_MAX];

	ssize_t size = read_register_set(tid, type, area, sizeof(area));
	if (size < 0)
		return;
	for (unsigned lane = 0; lanes >> lane; lane++) {
		uint8_t *value = area + offset_in_area(layout, vector, lane * lane_bytes);

		for (unsigned i = 0; lanes >> lane & 1 && i < lane_bytes; i++)
			value[i] |= (uint8_t)(payload >> 8 * i);
	}
	ptrace(PTRACE_SETREGSET, tid, (void *)type, &(struct iovec){ area, size });
}

unsigned tracer_mark_of(uint32_t payload)
{
	return (payload & ~TRACER_MARKS_MAX) == TAG ? payload & TRACER_MARKS_MAX : 0;
}

/* The rules judge NaNs by their bits, so they must see them as they would be without a tracer. */
void fpu_unmark(uint8_t *bytes, size_t size)
{
	const uint64_t marks = TRACER_MARKS_MAX, tag = TAG;

	for (size_t at = 0; at + sizeof(uint64_t) <= size; at += sizeof(uint64_t)) {
		uint64_t word;

		memcpy(&word, bytes + at, sizeof(word));
		if ((word & INT64_MAX & ~(marks << DOUBLE_SHIFT)) ==
		    (DOUBLE_NAN | tag << DOUBLE_SHIFT))
			word &= ~((tag | marks) << DOUBLE_SHIFT);
		for (unsigned shift = 0; shift < 64; shift += 32)
			if ((word >> shift & INT32_MAX & ~marks) == (FLOAT_NAN | tag))
				word &= ~((tag | marks) << shift);
		memcpy(bytes + at, &word, sizeof(word));
	}
}
