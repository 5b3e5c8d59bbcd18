/* Plays a recording to the rules, as a daemon at its default settings would have sampled it.
 *
 * The program has one CPU to itself, so time is its CPU time. Ticks come at the base rate, and at
 * the burst rate while the rules ask for more and the real budget allows it. The program's start is
 * played once. Its steady work is drawn from the recording in blocks, for as long as is wanted. */
#pragma once

#include "daemon/rules/diagnosis.h"
#include "tests/recordings/recording.h"

struct settings;

struct playback_plan {
	const struct settings *settings;
	uint64_t seed;
	double seconds;	      /* Of the last part. */
	double early_seconds; /* Of the part before that, if the program changes. */
	double block_seconds; /* 0 for a whole part at a time. */
	/* Pretends to be another CPU: each instruction keeps between a sixteenth and all of its
	 * samples, by chance. */
	bool skewed;
	bool has_fast_math_library; /* What a look at the program's files would find. */
	/* It ends early when a finding of this kind reaches this level, unless that is none. */
	enum finding_kind until_kind;
	enum level until_level;
};

struct playback_result {
	enum level worst[KIND_COUNT];
	double seconds;		/* When it ended: from the program's start, or from its change. */
	char object[64];	/* If it ended early, the file that the finding blames. */
	bool is_healthy;	/* The verdict on its busiest process, at the end. */
	double healthy_seconds; /* For how long that was the verdict, in the last part. */
};

struct playback_result playback(const struct recording *recording,
				const struct playback_plan *plan);
