/* Finds the libraries in a table of time for which a much faster one would do the same work. Pure.
 */
#pragma once

#include "daemon/profiles/function_times.h"
#include "daemon/profiles/vector_unit.h"

struct library_time;

/* How many generations of vector unit a slow library leaves unused. */
int library_lag(const struct library *library, const struct vector_unit *unit);

/* Those that the process is proven to use: one of their kernels does arithmetic. */
library_set slow_libraries_in_use(const struct function_times *times,
				  const struct vector_unit *unit);

/* Measures the one with most time, of those that are slow enough to warn of. */
void slow_libraries_measure(const struct function_times *times, const struct vector_unit *unit,
			    struct library_time *ret);
