#include "collectors/counters/known_loops.h"

#include <string.h>

#define DEFINE_SCALAR_LOOP(name, type)                                                             \
	static double name(unsigned rounds)                                                        \
	{                                                                                          \
		volatile type x = 0, one = 1;                                                      \
                                                                                                   \
		for (unsigned i = 0; i < rounds; i++)                                              \
			x = x + one;                                                               \
		return x;                                                                          \
	}

DEFINE_SCALAR_LOOP(add_f64, double)
DEFINE_SCALAR_LOOP(add_f32, float)
DEFINE_KNOWN_LOOP(add_f64_128, double, 16, (x + one));
DEFINE_KNOWN_LOOP(add_f32_128, float, 16, (x + one));
DEFINE_KNOWN_LOOP(multiply_f64_128, double, 16, (one * one));
DEFINE_KNOWN_LOOP(divide_f64_128, double, 16, (x / one));
DEFINE_KNOWN_LOOP(add_i32_128, int32_t, 16, (x + one));

static const struct known_loop baseline[] = {
	{ EXERCISE_ADD, 2, "f64", "128", add_f64_128 },
	{ EXERCISE_ADD, 4, "f32", "128", add_f32_128 },
	{ EXERCISE_ADD, 1, "f64", "scalar", add_f64 },
	{ EXERCISE_ADD, 1, "f32", "scalar", add_f32 },
	{ EXERCISE_MULTIPLY, 2, "f64", "128", multiply_f64_128 },
	{ EXERCISE_DIVIDE, 2, "f64", "128", divide_f64_128 },
	{ EXERCISE_INTEGER, 0, "i32", "128", add_i32_128 },
};

static bool label_fits(const char *wanted, const char *label)
{
	return !*wanted || strcmp(wanted, "unknown") == 0 || strcmp(wanted, label) == 0;
}

const struct known_loop *known_loop_find(enum exercise exercise, const char *precision,
					 const char *width)
{
	const struct known_loop *extended[EXTENDED_LOOPS_MAX];
	size_t count = known_loops_extended(extended);

	/* Extended loops go first, because Haswell's only vector event sees nothing but AVX. */
	for (size_t i = 0; i < count + ARRAY_LEN(baseline); i++) {
		const struct known_loop *loop = i < count ? extended[i] : &baseline[i - count];

		if (loop->exercise == exercise && label_fits(precision, loop->precision) &&
		    label_fits(width, loop->width))
			return loop;
	}
	return NULL;
}
