/* What is known of libraries. It is built in from config/libraries/, whose files
 * explain each field. */
#pragma once

#include <vecmond/base.h>

enum library_role {
	ROLE_SLOW,
	ROLE_LIBM,
	ROLE_SETTLED,
	ROLE_BUILDS,
	ROLE_MESSAGES,
	ROLE_POLLING,
	ROLE_THREADS,
	ROLE_POOL
};

/* The generations of vector unit. Each has about twice the peak of the one before. */
enum vector_level { BUILT_FOR_ANY, BUILT_FOR_SSE, BUILT_FOR_AVX, BUILT_FOR_AVX2, BUILT_FOR_AVX512 };

struct library {
	enum library_role role;
	const char *const *objects; /* Patterns, ended by NULL. The pointers may be NULL too. */
	const char *const *functions;
	const char *const *kernels;
	const char *const *waits;
	enum vector_level built_for;
	double gain;
	double likely;
	double peak_share;
	const char *title;
	const char *setting;
	const char *advice;
};

typedef uint32_t library_set; /* A bit for each entry of libraries[]. */

extern const struct library libraries[];
extern const size_t library_count;

/* The entries that a function belongs to, and those that it is a kernel of. */
struct library_match {
	library_set member;
	library_set kernel;
	bool waits; /* It does nothing but wait. */
};

/* object is a base name. symbol is empty if it is unknown. */
struct library_match libraries_match(const char *object, const char *symbol);

/* The first entry of the set that has this role, or NULL. */
const struct library *libraries_find(library_set set, enum library_role role);
