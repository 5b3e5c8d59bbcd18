/* Judges NaNs and infinities. Correct programs make plenty of both, so no share of them is a fault
 * by itself. They are a failure only when they are seen to last.
 *
 * Two programs each have computed NaNs in a sixth of their arithmetic. In a solver, one of six
 * layers has blown up. Each time that its memory is read again, the NaNs are still there: a
 * warning. In an optimiser, one candidate in six blows up and is dropped. The same memory and the
 * same instructions keep coming back to numbers: info, for as long as it runs.
 *
 * Values that look like a failure (nature.h) are seen to last in one of four ways:
 *
 *   - They take over: the instructions that meet them stop meeting numbers (takeover.h).
 *   - They crowd numbers out of nearly all of the arithmetic.
 *   - They stay in the memory where they were found.
 *   - They begin in mid-run, and are passed on to a stencil, a matrix product or another library.
 *
 * If they only look like a failure, the finding is info, and the process is not called healthy. */
#pragma once

#include "daemon/rules/takeover.h"
#include "daemon/rules/threshold_test.h"
#include "daemon/rules/value_count.h"

/* The tests on all of the samples, or on those of the thread in focus. */
struct value_tests {
	struct tally total;
	struct threshold_test share;
	struct takeover takeover;
};

struct value_state {
	struct value_counter counter;
	struct value_tests all;
	struct value_tests thread;
	struct tally recent;	 /* The last few hundred eligible samples. */
	uint64_t stray_failures; /* Hits of earlier episodes that looked failed, and raised no
				    alert. */
};
