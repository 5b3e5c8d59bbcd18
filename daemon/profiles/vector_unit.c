#include "daemon/profiles/vector_unit.h"

#include <sys/prctl.h>

#ifdef __x86_64__

struct vector_unit vector_unit_here(void)
{
	if (__builtin_cpu_supports("avx512vl"))
		return (struct vector_unit){ 512, true, BUILT_FOR_AVX512,
					     "-march=x86-64-v4 -mprefer-vector-width=512" };
	if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma"))
		return (struct vector_unit){ 256, true, BUILT_FOR_AVX2, "-march=x86-64-v3" };
	if (__builtin_cpu_supports("avx"))
		return (struct vector_unit){ 256, false, BUILT_FOR_AVX, "-mavx" };
	return (struct vector_unit){ 128, false, BUILT_FOR_SSE, "-march=native" };
}

#else

struct vector_unit vector_unit_here(void)
{
	static unsigned bits;

	if (bits == 0) {
		int sve = prctl(PR_SVE_GET_VL);

		bits = sve < 0 ? 128 : 8 * ((unsigned)sve & PR_SVE_VL_LEN_MASK);
	}
	/* 128 bits with FMA have the peak of 256 without. */
	return (struct vector_unit){ bits, true, bits > 128 ? BUILT_FOR_AVX2 : BUILT_FOR_AVX,
				     "-mcpu=native" };
}

#endif
