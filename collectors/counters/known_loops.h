/* Loops that do a known amount of arithmetic, to hold counters against. */
#pragma once

#include <vecmond/event_names.h>

struct known_loop {
	enum exercise exercise;
	unsigned flops;	       /* In each round: one for each lane. */
	const char *precision; /* As a FLOPs series is labelled. */
	const char *width;
	/* Returns the sum of the lanes. That is the number of additions done, or of FMAs. */
	double (*run)(unsigned rounds);
};

/* Returns NULL if this CPU cannot run such a loop. Where precision or width is empty or "unknown",
 * any will do. */
const struct known_loop *known_loop_find(enum exercise exercise, const char *precision,
					 const char *width);

#define EXTENDED_LOOPS_MAX 24

/* Lists the loops beyond the architecture's baseline that this CPU can run. Returns how many. */
size_t known_loops_extended(const struct known_loop *ret[EXTENDED_LOOPS_MAX]);

/* The operands are volatile, so that no compiler can merge, widen or drop an operation. */
#define DEFINE_KNOWN_LOOP(name, element, bytes, expression)                                        \
	static double name(unsigned rounds)                                                        \
	{                                                                                          \
		typedef element lanes __attribute__((vector_size(bytes)));                         \
		volatile lanes x = { 0 }, one = (lanes){ 0 } + 1;                                  \
		double sum = 0;                                                                    \
                                                                                                   \
		for (unsigned i = 0; i < rounds; i++)                                              \
			x = expression;                                                            \
		for (size_t i = 0; i < (bytes) / sizeof(element); i++)                             \
			sum += x[i];                                                               \
		return sum;                                                                        \
	}                                                                                          \
	_Static_assert((bytes) % sizeof(element) == 0, "a vector holds whole lanes")

/* A loop of FMAs does so many side by side that the unit is never idle. Each is two FLOPs, and so
 * stands for two rounds. */
#define FMAS_AT_ONCE 8
#define ROUNDS_IN_A_PASS (2 * FMAS_AT_ONCE)
