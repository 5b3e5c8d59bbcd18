/* The real perf back end on a pretended kernel and PMU that sample vector registers. The samples
 * are real: BPF captures them, and simd_encoder.h turns them into perf's records.
 *
 * VECMOND_TEST_SIMD is merged, v6 or legacy; or silent, for a kernel that gives no record; or
 * garbled, for one that takes the merged attr and writes v6 records. */
#pragma once

#include "collectors/registers/backend.h"

/* NULL unless VECMOND_TEST_SIMD is set. */
const struct register_backend *simd_kernel_from_environment(void);
