/* Decides whether NaN, or Inf, has taken over a computation, whatever its bits say.
 *
 * Holes in data come and go: sooner or later an instruction that met one meets a number again. A
 * failed computation never recovers. So hits are counted in runs, which such a recovery ends, and a
 * takeover is a run that fills most of the arithmetic and is far longer than any that has ended. */
#pragma once

#include "daemon/rules/kinds.h"

/* The longest of the runs that ended unproven. */
struct longest_run {
	uint64_t hits;
	uint64_t ns;
};

/* Starts as all zeros. */
struct takeover {
	uint16_t sites[256]; /* Fingerprints of the places that have had a hit. */

	struct tally run; /* From its first hit on. */
	uint64_t began_ns;
	uint64_t last_hit_ns;
	uint64_t file; /* Where most of its hits are, ... */
	uint64_t lead; /* ... and by how many. */
	bool proven;

	bool has_recovered;
	struct longest_run ended;
	struct longest_run ended_failure; /* Of those that looked like one. */
	struct tally longest;		  /* Of any run, up to its last hit. */
};

/* was_clean says that the program had done clean arithmetic before its first hit. */
void takeover_add(struct takeover *takeover, const struct kind *kind,
		  const struct thresholds *thresholds, const struct symptom *symptom,
		  bool was_clean);

/* Drops the run, and keeps what earlier ones have taught. */
void takeover_restart(struct takeover *takeover);

/* Whether the run is long enough to keep a finding up. */
bool takeover_sustained(const struct takeover *takeover, const struct thresholds *thresholds);

/* Whether more samples, soon, could prove it. */
bool takeover_promising(const struct takeover *takeover, const struct kind *kind,
			const struct thresholds *thresholds);
