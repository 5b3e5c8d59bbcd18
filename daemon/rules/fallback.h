/* Compares what a program runs now with what it ran before, for the fallback finding.
 *
 * Yesterday a program spent 70% of its time in 256-bit instructions: that is its baseline. Today,
 * with the same arguments, it spends none there, and is still in floating-point loops. A warning.
 *
 * Healthy programs are scalar too, and one program does many jobs. So a lost feature counts only
 * while the process is plainly doing the same work: floating-point loops as before or, for integer
 * and crypto code, as much time in the same library. */
#pragma once

#include "daemon/rules/diagnosis.h"

struct observation;
struct thresholds;

/* In the order in which a loss is reported: the most drastic first. */
enum feature { FEATURE_CRYPTO, FEATURE_PACKED, FEATURE_256, FEATURE_512, FEATURE_COUNT };

extern const char *const feature_names[FEATURE_COUNT];

#define OBJECT_STEM_SIZE 32

/* How a run spent its time in user mode. */
struct vector_use {
	double shares[FEATURE_COUNT];
	double arithmetic;
	char object[OBJECT_STEM_SIZE]; /* The file with most vector time, less its version. */
	double object_share;
	double warm_up_seconds; /* CPU time before the features showed. */
	/* The user has given this run as the baseline of the same command line. So the work is the
	 * same, and that need not be told from where a CPU lets samples land. Never stored. */
	bool is_same_work;
};

/* The time in one library, of whatever version. A stored baseline names its library in this way, so
 * these sums are not read from the table of time, which tells files apart by their whole names. */
struct object_time {
	char stem[OBJECT_STEM_SIZE];
	uint64_t ns;
	uint64_t vector_ns;
};

/* The running sums of one process, from which its vector use comes. */
struct vector_use_sums {
	uint64_t samples;
	uint64_t ns;
	uint64_t first_ns; /* The times of the first and last samples. */
	uint64_t last_ns;
	uint64_t arithmetic_ns;
	uint64_t near_arithmetic_ns; /* In it, or in the loads and stores around it. */
	uint64_t feature_samples[FEATURE_COUNT];
	uint64_t feature_ns[FEATURE_COUNT];
	uint64_t absent_until_ns[FEATURE_COUNT];
	struct object_time objects[6];
};

void vector_use_sums_add(struct vector_use_sums *sums, const struct capture *capture,
			 const struct observation *observation);

struct vector_use vector_use_take(const struct vector_use_sums *sums,
				  const struct thresholds *thresholds);

/* Whether a later run could lose anything. */
bool vector_use_has_feature(const struct vector_use *use, const struct thresholds *thresholds);

/* The first feature of the baseline that the run lacks, or FEATURE_COUNT. A leniency below 1
 * counts a partial loss too. */
enum feature vector_use_lost_feature(const struct vector_use *baseline,
				     const struct vector_use_sums *sums,
				     const struct thresholds *thresholds, double leniency);

/* Whether the run looks like a fallback, and only lacks the samples to prove it. */
bool fallback_undecided(const struct vector_use *baseline, const struct vector_use_sums *sums,
			const struct thresholds *thresholds);

/* raised makes it slower to clear than to raise. */
void fallback_diagnose(const struct vector_use *baseline, bool same_arguments, bool raised,
		       const struct vector_use_sums *sums, const struct thresholds *thresholds,
		       struct diagnosis *ret);
