/* The fallback that needs no baseline: a good part of a process's time goes to a library whose name
 * proves that a much faster one would do the same work.
 *
 * For example, a process that has run for a day starts to multiply matrices with the reference
 * BLAS. Recent time decides, so it is warned of after 10 CPU seconds of that, and the warning ends
 * about half a minute after the last call. A run that is too short for this is judged when it ends,
 * by its whole life. */
#pragma once

#include "daemon/rules/diagnosis.h"

struct library;
struct observation;
struct thresholds;

struct sampled_share {
	double share;
	double samples; /* How many it is a share of. */
};

/* What a process's table of time says of its slow library. */
struct library_time {
	const struct library *library; /* NULL if there is none that is slow enough to warn of. */
	uint64_t ns;
	struct sampled_share life;
	struct sampled_share recent;
	uint64_t kernel_start; /* The addresses of its hottest function. */
	uint64_t kernel_end;
};

/* Starts as all zeros. */
struct library_use {
	struct library_time time; /* The caller keeps it up to date. */
	uint64_t earlier_ns;	  /* The part of the library's time that came before this spell. */
	uint64_t first_ns;	  /* When the spell began, at the earliest. */
	uint64_t last_ns;
	struct raw_site raw;
	bool raised;
	bool has_recovered;
};

/* For a sample in user mode. Returns whether it is a hit. */
bool library_use_add(struct library_use *use, const struct capture *capture,
		     const struct observation *observation);

struct diagnosis slow_library_diagnose(struct library_use *use, bool ended,
				       const struct thresholds *thresholds);

/* Only the summary. The advice is the library's own, and comes with the diagnosis. */
void word_slow_library(struct finding *finding);
