#include "daemon/profiles/file_gains.h"

#include "daemon/profiles/forecast.h"

#define HELPER_FACTOR                                                                              \
	1.3 /* For a library's copies and the like, where replay has not seen them.                \
	     */
#define TUNED_PARTIAL_SUMS 4
#define TUNED_VECTOR_BITS 256 /* Few of a BLAS's routines for vectors have a form for AVX-512. */

#define REUSE_FACTOR 1.3 /* The optimiser also drops loads and arithmetic that a pass repeats. */
#define INLINING_FACTOR 25.0 /* For code that is mostly calls of small functions, as in C++. */

/* A later entry knows the function better: dgemv proves the reference BLAS, but works on vectors.
 */
static const struct library *last_entry_of(library_set set)
{
	return set ? &libraries[31 - __builtin_clz(set)] : NULL;
}

double factor_of_better_library(const struct timed_function *function, library_set slow,
				const struct vector_unit *unit)
{
	const struct library *library = last_entry_of(function->libraries.kernel & slow);
	const struct loop_notes *loops = &function->loops;

	if (loops->tries == 0 || loop_has(loops, LOOP_CALLS))
		return library ? library->likely : HELPER_FACTOR;
	if (library && library->peak_share > 0)
		return forecast_matrix_product(loops, library->peak_share, unit);
	return forecast_loop(
		loops, (struct new_loop){ MIN(unit->bits, TUNED_VECTOR_BITS), TUNED_PARTIAL_SUMS },
		unit);
}

/* -O2 keeps variables in registers, and leaves most loops scalar. */
double factor_of_optimising(const struct timed_function *function, const struct vector_unit *unit)
{
	if (function->library || loop_has(&function->loops, LOOP_CALLS))
		return INLINING_FACTOR;
	if (function->loops.tries == 0)
		return OPTIMISING_FACTOR;

	struct vector_unit plain = *unit;

	plain.fuses = false;
	double factor =
		forecast_loop(&function->loops, (struct new_loop){ .partial_sums = 1 }, &plain);

	return loop_bound(&function->loops) == BOUND_MEMORY ? factor : REUSE_FACTOR * factor;
}
