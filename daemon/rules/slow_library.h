/* The fallback that needs no baseline: a good part of a process's time goes to a library whose name
 * proves that a much faster one would do the same work. */
#pragma once

#include "daemon/rules/diagnosis.h"

#define RULE_SLOW_LIBRARY "slow-library"

struct library;
struct observation;
struct thresholds;

/* Starts as all zeros. The process's profile keeps the first part up to date. */
struct library_use {
	const struct library *library; /* NULL if there is none that is slow enough to warn of. */
	uint64_t samples;	       /* Of the process, and of those the library's. */
	uint64_t hits;
	uint64_t ns;
	uint64_t hit_ns;
	uint64_t kernel_start; /* The addresses of its hottest function. */
	uint64_t kernel_end;

	uint64_t first_ns;
	uint64_t last_ns;
	struct raw_site raw;
	bool raised;
};

/* For a sample in user mode. Returns whether it is a hit. */
bool library_use_add(struct library_use *use, const struct capture *capture,
		     const struct observation *observation);

/* ret is what the comparison with a baseline gave. If this rule holds it takes over, since its
 * advice is exact. */
void slow_library_diagnose(struct library_use *use, bool ended, const struct thresholds *thresholds,
			   struct diagnosis *ret);

void word_slow_library(struct finding *finding);
