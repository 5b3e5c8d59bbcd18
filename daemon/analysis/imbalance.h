/* Compares the work of a program's ranks on this host. Pure.
 *
 * For example, one of two ranks has all the atoms. Both use the same CPU time, but the second
 * spends it waiting in MPI. So the busiest works twice the mean, and the second lags by all of the
 * first one's work. Work is CPU time that is not waiting, which other load on the host leaves as
 * it is. */
#pragma once

#include "daemon/analysis/programs.h"

/* Tells each rank that still runs how it compares. */
void imbalance_judge(struct program *program);
