/* What sort of code a sample fell in, for advice on speed. Pure.
 *
 * A loop's time is spread over its loads, stores and counters too, and a fix removes those with the
 * arithmetic. So a sample counts for the floating-point arithmetic at hand: the instruction that it
 * is charged to, or else the next that the code leads to. */
#pragma once

#include <vecmond/inspect.h>

enum code_trait {
	/* The arithmetic at hand, if there is any, is one of these five. */
	CODE_X87,
	CODE_SCALAR,
	CODE_128,
	CODE_256,
	CODE_512, /* Or wider. */

	CODE_SINGLE, /* Its lanes are narrower than a double. */
	CODE_FUSED,  /* An FMA is near. */
	CODE_SSE,    /* It has the encoding of CPUs without AVX. */

	CODE_UNOPTIMISED, /* Variables live on the stack while registers lie unused. */
	CODE_PAUSES,	  /* The hint of a spin loop is near, or a row of no-ops. */
	CODE_YIELDS,	  /* It has just come back from sched_yield(). */
	CODE_POLLS,	  /* It is in the kernel, to ask whether a descriptor is ready. */
	CODE_TRAIT_COUNT
};

#define CODE_ARITHMETIC ((1U << CODE_SINGLE) - 1)

/* Returns bits of enum code_trait. */
unsigned survey(const struct capture *capture, const struct observation *observation);
