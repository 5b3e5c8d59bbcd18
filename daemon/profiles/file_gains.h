/* Some steps change every function of a file at once: a better library, or turning on the
 * optimiser. These say how many times faster one such function would likely be. Pure. */
#pragma once

#include "daemon/profiles/function_times.h"
#include "daemon/profiles/vector_unit.h"

#define OPTIMISING_FACTOR 3.0 /* Where replay has not seen the loop. */

/* slow is what the process is proven to use. */
double factor_of_better_library(const struct timed_function *function, library_set slow,
				const struct vector_unit *unit);

double factor_of_optimising(const struct timed_function *function, const struct vector_unit *unit);
