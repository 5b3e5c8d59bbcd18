/* What the latest tries have shown, and the rate that follows for a piece of code. Pure.
 *
 * A try is one replay of gap samples. It is kept under the place of its middle sample, and not
 * under a function, because the bounds of functions are often learnt later. */
#pragma once

#include "daemon/profiles/loop_notes.h"

#include <vecmond/gap_samples.h>
#include <vecmond/operations.h>

#define TRIES_KEPT 96
#define TRIES_FOR_A_RATE 3 /* With fewer, nothing can be said of the error. */

/* Rates have one figure more than enum operation: the FLOPs as the core's peak sees them, where two
 * of single precision make one. */
#define RATE_PEAK_FLOPS OPERATION_COUNT
#define RATE_FIGURES (OPERATION_COUNT + 1)

/* A place in code, in a form that holds for every process that maps the same file. */
struct code_place {
	uint64_t file; /* A hash of its name. Code in no file has one of its process's own. */
	uint64_t offset;
};

struct code_place code_place_of(const struct code_location *location, uint64_t process);

struct
try {
	struct code_place place;
	uint64_t process;
	bool counted;
	float per_second[RATE_FIGURES];
	struct loop_notes loops;
};

struct try try_of(const struct gap_samples *samples, const struct replay_result *result,
		  uint64_t process);

/* The tries that some processes share. Starts as all zeros. */
struct try_log {
	struct try *tries;
	size_t kept;
	uint64_t added; /* Try number n is at n % TRIES_KEPT. */
};

void try_log_add(struct try_log *log, const struct try *try);

/* Age 0 is the latest, and ages are below log->kept. */
static inline const struct try *try_log_at(const struct try_log *log, size_t age)
{
	return &log->tries[(log->added - 1 - age) % TRIES_KEPT];
}

void try_log_done(struct try_log *log);

/* Sums over some tries. Starts as all zeros. */
struct rate {
	unsigned tries;
	unsigned counted;
	double sums[RATE_FIGURES];
	double squares[RATE_FIGURES];
	struct loop_notes loops;
};

void rate_add(struct rate *rate, const struct try *try);

/* Whether enough of its tries, and most of them, gave a count. The few that succeed in code where
 * most fail are not typical of it, and are the likeliest to be wrong. */
bool rate_is_trusted(const struct rate *rate);

/* Whether it is trusted, or has had so many tries that it is known not to be. */
bool rate_is_decided(const struct rate *rate);

/* These two need a trusted rate. The second is the variance of the first. */
double rate_mean(const struct rate *rate, unsigned figure);
double rate_variance(const struct rate *rate, unsigned figure);
