/* Writes a profile in the pprof format, uncompressed, with the labels workload, class and width,
 * and pid if it is by process.
 *
 * It keeps to what the scrapers ask beyond the format: Parca wants ids to count up from 1, and
 * Pyroscope by default refuses a profile past either of the limits below. */
#pragma once

#include <vecmond/profile.h>

#define PPROF_SAMPLES_MAX 16000
#define PPROF_BYTES_MAX (4 << 20)

/* Makes a new buffer. Returns -ENOMEM. */
int pprof_write(const struct profile *profile, char **ret, size_t *ret_size);
