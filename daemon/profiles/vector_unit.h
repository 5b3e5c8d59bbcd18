/* What this machine's vector unit can do, which is what advice is measured against. */
#pragma once

#include <vecmond/libraries.h>

struct vector_unit {
	unsigned bits;
	bool fuses;
	enum vector_level level;
	const char *flags; /* For GCC and Clang to use all of it. */
	bool shows_flags;  /* Instructions show by their encoding whether code was built with those.
			    */
	unsigned divider_bits; /* How much of a vector it divides at once. */
};

/* The first call may read the tables of CPU models. */
struct vector_unit vector_unit_here(void);

/* An x86 CPU with AVX-512, by its peak in double-precision FLOPs a cycle, which is 0 if unknown. */
struct vector_unit vector_unit_with_avx512(double peak);
