/* Says how many times faster some code would run after a change. Pure.
 *
 * Replay has counted the work that its loop does in a cycle now. After the change the work is the
 * same, and the loop takes as long as the busiest part of the core needs for it: the arithmetic
 * units, the divider, the loads and stores, the chain of a sum, or the level of memory that holds
 * its data. docs/speed.md has an example. Every function here needs notes that have tries. */
#pragma once

#include "daemon/profiles/loop_notes.h"
#include "daemon/profiles/vector_unit.h"

/* What a compiler or a library makes of a loop. */
struct new_loop {
	unsigned bits;	       /* Of its vectors, or 0 if it stays scalar. */
	unsigned partial_sums; /* How many vectors a sum is spread over. */
};

double forecast_loop(const struct loop_notes *notes, struct new_loop loop,
		     const struct vector_unit *unit);

/* For a loop that calls libm, and would call its vector forms. */
double forecast_vector_libm(const struct loop_notes *notes, unsigned bits);

/* For a product of matrices, by a library that reaches this share of the core's peak. */
double forecast_matrix_product(const struct loop_notes *notes, double peak_share,
			       const struct vector_unit *unit);
