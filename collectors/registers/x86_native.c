#include "collectors/registers/native.h"

#include <cpuid.h>

#define LEAF_XSAVE 0xd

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
}

void native_detect(struct native *ret)
{
	*ret = (struct native){ .isa = ISA_X86_64, .compat_isa = ISA_X86_32 };
	detect_xsave(&ret->xsave);
	ret->saved_bytes = xsave_size(&ret->xsave);
}

int native_read_saved(const struct native *native, const void *saved, struct vector_registers *ret)
{
	return xsave_read(&native->xsave, saved, native->saved_bytes, ret);
}
