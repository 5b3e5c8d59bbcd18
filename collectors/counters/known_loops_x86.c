#include "collectors/counters/known_loops.h"

#include <cpuid.h>

#define DEFINE_LOOP_FOR(feature, ...)                                                              \
	__attribute__((target(feature))) DEFINE_KNOWN_LOOP(__VA_ARGS__)

DEFINE_LOOP_FOR("avx", add_f64_256, double, 32, (x + one));
DEFINE_LOOP_FOR("avx", add_f32_256, float, 32, (x + one));
DEFINE_LOOP_FOR("avx512f", add_f64_512, double, 64, (x + one));
DEFINE_LOOP_FOR("avx512f", add_f32_512, float, 64, (x + one));

#define DEFINE_FMA_LOOP(feature, name, element, bytes, instruction)                                \
	__attribute__((target(feature))) static double name(unsigned rounds)                       \
	{                                                                                          \
		typedef element lanes __attribute__((vector_size(bytes)));                         \
		lanes x[FMAS_AT_ONCE] = { 0 }, one = (lanes){ 0 } + 1;                             \
		double sum = 0;                                                                    \
                                                                                                   \
		for (unsigned i = 0; i < rounds / ROUNDS_IN_A_PASS; i++) {                         \
			_Pragma("GCC unroll 8") for (unsigned j = 0; j < FMAS_AT_ONCE;             \
						     j++) __asm__ volatile(instruction             \
									   " %1, %1, %0" :         \
									   "+x"(x[j]) : "x"(one)); \
		}                                                                                  \
		for (unsigned j = 0; j < FMAS_AT_ONCE; j++) {                                      \
			for (size_t i = 0; i < (bytes) / sizeof(element); i++)                     \
				sum += x[j][i];                                                    \
		}                                                                                  \
		return sum;                                                                        \
	}

DEFINE_FMA_LOOP("avx512f", fma_f32_512, float, 64, "vfmadd231ps")
DEFINE_FMA_LOOP("avx512f", fma_f64_512, double, 64, "vfmadd231pd")
DEFINE_FMA_LOOP("fma", fma_f32_256, float, 32, "vfmadd231ps")
DEFINE_FMA_LOOP("fma", fma_f64_256, double, 32, "vfmadd231pd")
DEFINE_FMA_LOOP("fma", fma_f32_128, float, 16, "vfmadd231ps")
DEFINE_FMA_LOOP("fma", fma_f64_128, double, 16, "vfmadd231pd")

/* Adds zeros in register 0, since half precision cannot count far. The instruction is given as
 * bytes, because the assemblers of older systems do not know it. */
#define DEFINE_HALF_LOOP(name, lanes, bytes)                                                       \
	static double name(unsigned rounds)                                                        \
	{                                                                                          \
		unsigned left = rounds;                                                            \
                                                                                                   \
		__asm__ volatile("vpxor %%xmm0, %%xmm0, %%xmm0\n"                                  \
				 "1: .byte " bytes "\n"                                            \
				 "dec %0; jg 1b\n"                                                 \
				 "vzeroupper"                                                      \
				 : "+r"(left)                                                      \
				 :                                                                 \
				 : "xmm0", "cc");                                                  \
		return (double)rounds * (lanes);                                                   \
	}

DEFINE_HALF_LOOP(add_f16, 1, "0x62, 0xf5, 0x7e, 0x08, 0x58, 0xc0")	/* vaddsh */
DEFINE_HALF_LOOP(add_f16_128, 8, "0x62, 0xf5, 0x7c, 0x08, 0x58, 0xc0")	/* vaddph xmm */
DEFINE_HALF_LOOP(add_f16_256, 16, "0x62, 0xf5, 0x7c, 0x28, 0x58, 0xc0") /* vaddph ymm */
DEFINE_HALF_LOOP(add_f16_512, 32, "0x62, 0xf5, 0x7c, 0x48, 0x58, 0xc0") /* vaddph zmm */

enum feature { AVX, FMA, AVX512, AVX512_FP16, FEATURE_COUNT };

static bool has_fp16(void)
{
	const unsigned fp16_bit = 1u << 23;
	unsigned eax, ebx, ecx, edx;

	return __builtin_cpu_supports("avx512f") &&
	       __get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx) && (edx & fp16_bit);
}

size_t known_loops_extended(const struct known_loop *ret[EXTENDED_LOOPS_MAX])
{
	/* The FMAs with the most lanes are first. They do over 15 FLOPs in a cycle, which an AMD
	 * counter loses unless the kernel has paired it with another. */
	static const struct {
		enum feature needs;
		struct known_loop loop;
	} loops[] = {
		{ AVX, { EXERCISE_ADD, 4, "f64", "256", add_f64_256 } },
		{ AVX, { EXERCISE_ADD, 8, "f32", "256", add_f32_256 } },
		{ AVX512, { EXERCISE_ADD, 8, "f64", "512", add_f64_512 } },
		{ AVX512, { EXERCISE_ADD, 16, "f32", "512", add_f32_512 } },
		{ AVX512_FP16, { EXERCISE_ADD, 1, "f16", "scalar", add_f16 } },
		{ AVX512_FP16, { EXERCISE_ADD, 8, "f16", "128", add_f16_128 } },
		{ AVX512_FP16, { EXERCISE_ADD, 16, "f16", "256", add_f16_256 } },
		{ AVX512_FP16, { EXERCISE_ADD, 32, "f16", "512", add_f16_512 } },
		{ AVX512, { EXERCISE_FMA, 16, "f32", "512", fma_f32_512 } },
		{ AVX512, { EXERCISE_FMA, 8, "f64", "512", fma_f64_512 } },
		{ FMA, { EXERCISE_FMA, 8, "f32", "256", fma_f32_256 } },
		{ FMA, { EXERCISE_FMA, 4, "f64", "256", fma_f64_256 } },
		{ FMA, { EXERCISE_FMA, 4, "f32", "128", fma_f32_128 } },
		{ FMA, { EXERCISE_FMA, 2, "f64", "128", fma_f64_128 } },
	};
	const bool has[FEATURE_COUNT] = { [AVX] = __builtin_cpu_supports("avx"),
					  [FMA] = __builtin_cpu_supports("fma"),
					  [AVX512] = __builtin_cpu_supports("avx512f"),
					  [AVX512_FP16] = has_fp16() };
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_LEN(loops); i++) {
		if (has[loops[i].needs])
			ret[count++] = &loops[i].loop;
	}
	return count;
}
