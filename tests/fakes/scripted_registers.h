/* A back end that makes up a busy host, for tests of scale and of the outputs.
 *
 * VECMOND_TEST_PROCESSES=N runs N processes, job-0 to job-(N-1), with pids from SCRIPTED_FIRST_PID.
 * They take turns on every sampled CPU, each with its own mix of real instructions.
 * VECMOND_TEST_SICK=K makes the first K of them multiply NaNs.
 * VECMOND_TEST_USERS=U gives process I the uid SCRIPTED_FIRST_UID + I % U, in place of root's. */
#pragma once

#include "collectors/registers/backend.h"

#define SCRIPTED_FIRST_PID 5000000 /* Above any real pid. */
#define SCRIPTED_FIRST_UID 60000

/* NULL unless VECMOND_TEST_PROCESSES is set. */
const struct register_backend *scripted_registers_from_environment(void);
