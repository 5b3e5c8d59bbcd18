#include "collectors/counters/known_loops.h"

#include <immintrin.h>

#define DEFINE_LOOP_FOR(feature, ...)                                                              \
	__attribute__((target(feature))) DEFINE_KNOWN_LOOP(__VA_ARGS__)

DEFINE_LOOP_FOR("avx", add_f64_256, double, 32, (x + one));
DEFINE_LOOP_FOR("avx", add_f32_256, float, 32, (x + one));
DEFINE_LOOP_FOR("fma", fma_f64_128, double, 16, _mm_fmadd_pd(one, one, x));
DEFINE_LOOP_FOR("avx512f", add_f64_512, double, 64, (x + one));
DEFINE_LOOP_FOR("avx512f", add_f32_512, float, 64, (x + one));

size_t known_loops_extended(const struct known_loop *ret[EXTENDED_LOOPS_MAX])
{
	static const struct known_loop loops[] = {
		{ EXERCISE_ADD, 4, "f64", "256", add_f64_256 },
		{ EXERCISE_ADD, 8, "f32", "256", add_f32_256 },
		{ EXERCISE_FMA, 4, "f64", "128", fma_f64_128 },
		{ EXERCISE_ADD, 8, "f64", "512", add_f64_512 },
		{ EXERCISE_ADD, 16, "f32", "512", add_f32_512 },
	};
	bool avx = __builtin_cpu_supports("avx"), avx512 = __builtin_cpu_supports("avx512f");
	const bool runs[ARRAY_LEN(loops)] = { avx, avx, __builtin_cpu_supports("fma"), avx512,
					      avx512 };
	size_t count = 0;

	for (size_t i = 0; i < ARRAY_LEN(loops); i++) {
		if (runs[i])
			ret[count++] = &loops[i];
	}
	return count;
}
