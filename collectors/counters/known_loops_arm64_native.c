/* Arm counts SVE's FLOPs for each 128 bits of the vector, and the tables multiply that by the
 * core's length. The additions of the baseline cannot test that factor, so the FMAs are SVE's. */
#include "collectors/counters/known_loops.h"

#include <sys/auxv.h>
#include <sys/prctl.h>

static unsigned sve_lanes(void)
{
	return (unsigned)(prctl(PR_SVE_GET_VL) & PR_SVE_VL_LEN_MASK) / sizeof(double);
}

static double fma_f64_sve(unsigned rounds)
{
	unsigned left = rounds / 2;
	double sum;

	__asm__ volatile(".arch_extension sve\n"
			 "ptrue p0.d\n"
			 "mov z0.d, #0\n"
			 "fmov z1.d, #1.0\n"
			 "1: fmla z0.d, p0/m, z1.d, z1.d\n"
			 "subs %w1, %w1, #1\n"
			 "b.gt 1b\n"
			 "faddv %d0, p0, z0.d"
			 : "=w"(sum), "+r"(left)
			 :
			 : "v0", "v1", "p0", "cc");
	return sum;
}

size_t known_loops_extended(const struct known_loop *ret[EXTENDED_LOOPS_MAX])
{
	static struct known_loop sve = { EXERCISE_FMA, 0, "f64", "SVE", fma_f64_sve };

	if (!(getauxval(AT_HWCAP) & HWCAP_SVE))
		return 0;
	sve.flops = sve_lanes();
	ret[0] = &sve;
	return 1;
}
