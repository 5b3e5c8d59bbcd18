/* Counts of what samples have shown of one symptom, and what they amount to.
 *
 * A sample is *eligible* if it has lanes to check, and a *hit* if it shows the symptom. */
#pragma once

#include <vecmond/inspect.h>

struct tally {
	uint64_t samples;
	uint64_t eligible;
	uint64_t hits;
	uint64_t lanes; /* Of the operations that were checked. */
	uint64_t hit_lanes;

	/* The rest is for NaN and Inf. First, the hits that had each trait of inspect.h. */
	uint64_t fed;
	uint64_t multiplied;
	uint64_t generated;
	uint64_t marked;
	uint64_t positive;
	uint64_t first_lane;
	uint64_t carried;
	uint64_t chosen;
	uint64_t mixed;
	uint64_t outlived; /* Loaded, stored or carried, and so kept beyond one pass of a loop. */

	/* The hits that ... */
	uint64_t whole;		    /* had no ordinary number in any lane, */
	uint64_t whole_again;	    /* and came right after another such hit; */
	uint64_t in_matrix_product; /* were in a matrix kernel; */
	uint64_t in_other_file;	    /* were outside the file that has most of them. */

	/* The samples, hits or not, in which ... */
	uint64_t made;	     /* a division or a root makes such a value; */
	uint64_t handled;    /* the code tests for NaN or, for Inf, compares; */
	uint64_t missing;    /* a missing value lies beside numbers; */
	uint64_t infinities; /* there is an infinity. */

	/* Reads from a block of memory that has held such a value, and those that found one again.
	 */
	uint64_t rereads[BLOCK_SIZE_COUNT];
	uint64_t stayed[BLOCK_SIZE_COUNT];
};

/* How a share is compared with its threshold. With a threshold of 10% and 400 samples, 5% is
 * halfway, 10% has reached it, and 13% proves it: that is two standard errors above. */
#define PROVEN_ERRORS 2
enum bar { BAR_HALFWAY, BAR_REACHED, BAR_PROVEN };

static inline double ratio(uint64_t part, uint64_t whole)
{
	return whole ? (double)part / (double)whole : 0;
}

void tally_add(struct tally *restrict sum, const struct tally *restrict term);
void tally_halve(struct tally *tally);

/* Whether the hits fill that share of all samples, of the eligible ones, or of the lanes. */
bool tally_fills_time(const struct tally *tally, double threshold, enum bar bar);
bool tally_fills_eligible(const struct tally *tally, double threshold, enum bar bar);
bool tally_fills_lanes(const struct tally *tally, double threshold, enum bar bar);
