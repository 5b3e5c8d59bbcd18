/* Holds replay against a loop whose operations are known, and against the counters if there are
 * any. */
#pragma once

#include "daemon/commands/doctor/test_child.h"

#include <vecmond/operations.h>
#include <vecmond/settings.h>
#include <vecmond/source.h>

struct host;
struct platform;

#define PROVED_OPERATIONS                                                                          \
	(OPERATION_DIVS + 1) /* FLOPs, additions, multiplications and divisions. */

struct estimate_proof {
	unsigned tries;
	unsigned counted_tries;
	double done[PROVED_OPERATIONS];
	double estimated[PROVED_OPERATIONS]; /* NaN if too few tries gave a count. */
	double counted_flops;		     /* By the counters, or NaN. */
};

/* The child that runs the loop, and the memory in which it says how far it is. */
struct known_child {
	struct test_child child;
	volatile uint64_t *rounds;
};

int known_child_start(struct known_child *ret);
void known_child_stop(struct known_child *known); /* Accepts one that is all zeros. */

/* Samples the child for a second or so. sampling must allow estimates. */
int estimate_proof_make(struct known_child *known, const struct host *host,
			const struct platform *platform, const struct counter_settings *counting,
			const struct sampler_settings *sampling, struct estimate_proof *ret);

/* Whether there is an estimate, and each of its figures is close to what was done. */
bool estimate_proof_holds(const struct estimate_proof *proof);
