#include "daemon/estimates/peak.h"

#include "daemon/profiles/vector_unit.h"

#include <vecmond/base.h>

#define ROUNDS 10000 /* About 20 µs. */
#define RUNS 16
#define CHAINS 12 /* Of operations that do not wait for each other: enough to fill two units. */

/* A loop over CHAINS registers, in assembly so that no compiler or sanitizer changes it. */
#define EACH_CHAIN(text) ".irp i,0,1,2,3,4,5,6,7,8,9,10,11\n" text "\n.endr\n"
#define DEFINE_LOOP(name, clear, body, after)                                                      \
	static void name(void)                                                                     \
	{                                                                                          \
		unsigned rounds = ROUNDS;                                                          \
                                                                                                   \
		__asm__ volatile(".irp i,0,1,2,3,4,5,6,7,8,9,10,11,12\n" clear "\n.endr\n"         \
				 "1:\n" body "dec %0\njnz 1b\n" after                              \
				 : "+r"(rounds)                                                    \
				 :                                                                 \
				 : "cc", "xmm0", "xmm1", "xmm2", "xmm3", "xmm4", "xmm5", "xmm6",   \
				   "xmm7", "xmm8", "xmm9", "xmm10", "xmm11", "xmm12");             \
	}
#define DEFINE_FMA_LOOP(name, reg)                                                                 \
	DEFINE_LOOP(name, "vxorpd %%xmm\\i, %%xmm\\i, %%xmm\\i",                                   \
		    EACH_CHAIN("vfmadd231pd %%" reg "12, %%" reg "12, %%" reg "\\i"),              \
		    "vzeroupper")

DEFINE_FMA_LOOP(fma_128, "xmm")
DEFINE_FMA_LOOP(fma_256, "ymm")
DEFINE_FMA_LOOP(fma_512, "zmm")
DEFINE_LOOP(add_and_multiply_128, "xorpd %%xmm\\i, %%xmm\\i",
	    ".irp i,0,1,2,3,4,5\naddpd %%xmm12, %%xmm\\i\n.endr\n"
	    ".irp i,6,7,8,9,10,11\nmulpd %%xmm12, %%xmm\\i\n.endr\n",
	    "")

/* The fastest run is the one that nothing disturbed. */
static double instructions_per_second(void (*loop)(void))
{
	uint64_t best_ns = UINT64_MAX;

	for (unsigned run = 0; run < RUNS; run++) {
		uint64_t began_ns = clock_ns(CLOCK_MONOTONIC);

		loop();
		uint64_t took_ns = clock_ns(CLOCK_MONOTONIC) - began_ns;
		best_ns = MIN(best_ns, took_ns);
	}
	return (double)ROUNDS * CHAINS / ns_to_seconds(MAX(best_ns, 1));
}

/* Intel's laptop cores and cheaper Xeons have one unit for AVX-512, and so the peak of AVX2. */
static unsigned intel_lanes(void)
{
	bool has_one_unit = __builtin_cpu_supports("avx512vl") && vector_unit_here().bits < 512;

	return __builtin_cpu_supports("avx512f") && !has_one_unit ? 8 : 4;
}

/* Wide FMAs can lower an Intel core's clock for milliseconds, also for the other thread on it. So
 * there the loop has 128 bits, and the result is scaled by the width of the units. */
double peak_measure(void)
{
	if (!__builtin_cpu_supports("fma"))
		return instructions_per_second(add_and_multiply_128) *
		       (__builtin_cpu_supports("avx") ? 4 : 2);
	if (__builtin_cpu_is("intel"))
		return instructions_per_second(fma_128) * intel_lanes() * 2;
	if (__builtin_cpu_supports("avx512f"))
		return instructions_per_second(fma_512) * 8 * 2;
	return instructions_per_second(fma_256) * 4 * 2;
}
