/* The samples of a run's arithmetic in order of time, and when it went bad. Pure. */
#pragma once

#include <vecmond/tracer.h>

struct spread_sample {
	uint64_t time_ns; /* Since the command began. */
	uint64_t own_ns;  /* Less the time for which vecmond held it up. */
	uint16_t mark;	  /* That most of its marked NaNs carry, or 0. */
	bool nan;
	bool inf;
	bool generated; /* A NaN has the bits that an invalid operation gives, and no mark. */
};

/* Starts zeroed. A long run's samples are thinned evenly. */
struct spread {
	struct spread_sample *samples;
	size_t count;
	unsigned thinnings;
	uint64_t offered;
	bool marks_seen[TRACER_MARKS_MAX + 1];
};

/* The stretch from the rise in NaNs or infinities to the last of them. */
struct outbreak {
	uint64_t after_own_ns; /* It began between these two. */
	uint64_t by_own_ns;
	uint64_t by_ns;
	double share; /* Of the stretch's arithmetic. */
	size_t nans;  /* Its samples that have one. */
	size_t generated;
	unsigned mark; /* The commonest, or 0. */
	size_t marked; /* The samples that have it. */
};

void spread_add(struct spread *spread, const struct spread_sample *sample);

/* Returns false if no sample has either value. */
bool spread_find_outbreak(const struct spread *spread, struct outbreak *ret);

struct later_samples {
	size_t count;
	size_t with_value;
};

/* Counts the samples from that time on. */
struct later_samples spread_since(const struct spread *spread, enum birth_value value,
				  uint64_t own_ns);

void spread_done(struct spread *spread);
