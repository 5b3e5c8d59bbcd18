/* What this machine's vector unit can do, which is what advice is measured against. */
#pragma once

#include <vecmond/libraries.h>

struct vector_unit {
	unsigned bits;
	bool fuses;
	enum vector_level level;
	const char *flags; /* For GCC and Clang to use all of it. */
};

struct vector_unit vector_unit_here(void);
