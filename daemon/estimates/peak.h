/* The most arithmetic that one core of this machine can do. */
#pragma once

/* In FLOP/s of double precision, with the widest vectors and FMAs that it has. Single precision has
 * twice that. Runs a loop for about a third of a millisecond, and can only come out too low, so
 * keep the best of several calls. NaN where there is no such loop for this architecture. */
double peak_measure(void);
