/* The interface between an episode and the rules that judge it. There are three families:
 *
 *     value_rules    NaN and Inf, by what becomes of the values
 *     time_rules     subnormals and dirty upper halves, by their share of the time
 *     policy_rules   AVX-512, by whether it is there at all
 *
 * A family keeps its own counts in episode->state, and hands what they prove to episode_review() or
 * episode_adopt(). Only count() is called for an episode that is not open. */
#pragma once

#include "daemon/rules/diagnosis.h"

struct episode;
struct thresholds;

/* This many hits are more than a stray reading, and are worth a note. */
#define PRESENT_HITS 3

/* The samples so far, whatever they showed. */
struct past {
	uint64_t samples;
	uint64_t eligible;
	uint64_t ns;
};

/* What one sample shows of one kind of fault. */
struct symptom {
	const struct sample *sample;
	struct lane_hits hits;
	uint64_t time_ns;
	uint32_t tid;		    /* 0 if threads are not told apart. */
	const struct raw_site *raw; /* NULL, or the site of a hit. */

	/* The family's count() fills these in. */
	struct tally tally;
	bool clean; /* It shows the work going right: in full, or in lanes beside the hits. */
};

/* What the samples prove. */
struct ruling {
	enum level level;
	enum rule rule;
	const struct tally *basis; /* Those samples. May be NULL with no level. */
	uint32_t tid;		   /* Their thread, or 0 for all. */
};

/* Whose samples would help to decide. */
enum interest { INTEREST_NONE, INTEREST_THREAD, INTEREST_ALL };

struct rule_family {
	bool needs_registers;
	bool pools;	     /* The processes of a program are also judged together. */
	bool needs_eligible; /* A count proves nothing with fewer eligible samples than
				min_eligible. */

	/* For what each does, see the function of its name in episode.h. */
	void (*count)(struct episode *, struct symptom *);
	void (*add)(struct episode *, const struct thresholds *, const struct symptom *);

	/* A family that has nothing to prove leaves the rest NULL. */
	enum interest (*interest)(const struct episode *, const struct thresholds *);
	struct ruling (*conclude)(const struct episode *, const struct thresholds *,
				  const struct past *, bool unbroken);
	bool (*is_harmless)(const struct episode *, const struct thresholds *);
	bool (*resembles)(const struct episode *, const struct episode *pooled);
	/* Adds what only this family knows to a diagnosis. */
	void (*diagnose)(const struct episode *, struct diagnosis *);
	/* The episode is over. Resets episode->state, but for what the next one should know. */
	void (*close)(struct episode *);
};

extern const struct rule_family value_rules, time_rules, policy_rules;

/* The first of two equals wins. */
static inline struct ruling graver(struct ruling a, struct ruling b)
{
	return b.level > a.level ? b : a;
}
