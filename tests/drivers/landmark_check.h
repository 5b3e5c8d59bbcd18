/* Compares captures with what the landmark workload holds. */
#pragma once

#include <vecmond/capture.h>

extern const struct python_layout landmark_layout;

/* "first" or "second" by the thread whose plaque and frames are there, with "_spinning" if its
 * register is right too, or "_bare" without frames. Otherwise "none", "unmarked" or "mistaken". */
const char *landmark_check_stack(const struct captured_stack *stack);
