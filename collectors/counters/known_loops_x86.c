#include "known_loops.h"

#include <immintrin.h>

#define NEEDS(feature) __attribute__((target(feature)))

NEEDS("avx")
DEFINE_KNOWN_LOOP(add_f64_256, double, 32, (x + one))
NEEDS("avx")
DEFINE_KNOWN_LOOP(add_f32_256, float, 32, (x + one))
NEEDS("fma")
DEFINE_KNOWN_LOOP(fma_f64_128, double, 16, _mm_fmadd_pd(one, one, x)) NEEDS("avx512f")
	DEFINE_KNOWN_LOOP(add_f64_512, double, 64, (x + one)) NEEDS("avx512f")
		DEFINE_KNOWN_LOOP(add_f32_512, float, 64, (x + one))

			size_t
	known_loops_extended(const struct known_loop *ret[EXTENDED_LOOPS_MAX])
{
	static const struct known_loop loops[] = {
		{ EXERCISE_ADD, "f64", "256", 4, add_f64_256 },
		{ EXERCISE_ADD, "f32", "256", 8, add_f32_256 },
		{ EXERCISE_FMA, "f64", "128", 4, fma_f64_128 },
		{ EXERCISE_ADD, "f64", "512", 8, add_f64_512 },
		{ EXERCISE_ADD, "f32", "512", 16, add_f32_512 },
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
