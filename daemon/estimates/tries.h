/* What the latest tries have shown, and the rate that follows for a piece of code. Pure.
 *
 * A try is one replay of gap samples. It is kept under the place of its middle sample, and not
 * under a function, because the bounds of functions are often learnt later. */
#pragma once

#include "daemon/profiles/loop_notes.h"

#include <vecmond/gap_samples.h>
#include <vecmond/operations.h>

#define TRIES_KEPT 128
#define TRIES_FOR_A_RATE 3 /* With fewer, nothing can be said of the error. */

/* A rate is the mean of the tries since time was last settled, but of at least this many of the
 * latest. */
#define TRIES_IN_A_RATE 12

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
	bool within_call; /* These two are as in struct replay_result. */
	bool has_first_half;
	bool needs_more_steps; /* It stayed within a call, and used up the usual number. */
	float cost_ns;
	float per_second[RATE_FIGURES]; /* If it was counted, or has its first half. */
	struct loop_notes loops;
};

struct try try_of(const struct gap_samples *samples, const struct replay_result *result,
		  uint64_t process);

/* The tries that some processes share. Starts as all zeros. */
struct try_log {
	struct try *tries; /* Oldest first. */
	size_t kept;
	uint64_t added;
};

/* A full log forgets a try from its older half: if possible, one of code that has enough newer
 * tries. So a function with a twentieth of the time can still gather a rate. */
void try_log_add(struct try_log *log, const struct try *try);

/* Age 0 is the latest, and ages are below log->kept. */
static inline const struct try *try_log_at(const struct try_log *log, size_t age)
{
	return &log->tries[log->kept - 1 - age];
}

void try_log_done(struct try_log *log);

struct rate_sums {
	double values[RATE_FIGURES];
	double squares[RATE_FIGURES];
};

/* Sums over some tries. Starts as all zeros. */
struct rate {
	unsigned tries;
	unsigned counted;
	unsigned counted_within_call;
	unsigned failed_within_call;
	bool needs_more_steps; /* Any of its tries does. */
	double cost_ns;
	unsigned halves;
	struct rate_sums of_counted;
	struct rate_sums of_halves;
	struct loop_notes loops;
};

void rate_add(struct rate *rate, const struct try *try);

/* Whether enough of its tries, and about half or more of them, gave a count. The few that succeed
 * in code where most fail are not typical of it, and are the likeliest to be wrong.
 *
 * One kind of failure is excused. Say that Python calls a loop which takes 300 µs. Half of the
 * tries then run into the end of the call, and are lost in the interpreter. The other half have
 * seen the loop as it always is. Whole tries fit best into slow calls, so the rate then also takes
 * in the first halves of the others. */
bool rate_is_trusted(const struct rate *rate);

/* Whether so many tries have failed that more of them are unlikely to help. */
bool rate_is_hopeless(const struct rate *rate);

/* Whether tries that go beyond the end of a call are only a waste, as under an interpreter. */
bool rate_fails_beyond_calls(const struct rate *rate);

/* The share of the tries that failed and are not excused. */
double rate_failed_share(const struct rate *rate);

/* These two need a trusted rate. The second is the variance of the first. */
double rate_mean(const struct rate *rate, unsigned figure);
double rate_variance(const struct rate *rate, unsigned figure);
