#include "daemon/rules/threshold_test.h"

#include <vecmond/settings.h>

/* A round lasts at least this long, so that a burst cannot prove a fault from one instant. */
#define ROUND_NS (750 * NS_PER_MS)

/* This many rounds share min_samples between them. */
#define PROVING_ROUNDS 2

/* A round of special values has this many times min_eligible, or a tenth of them could not show. */
#define ROUND_ELIGIBLE 2

/* A streak forgets half of itself this often, and bursts give up on one that is still undecided. */
#define STREAK_ROUNDS 8

/* A symptom in 2% of the samples has shown again by now, 49 times in 50. */
#define PATIENCE_SAMPLES 200

static bool enough(const struct tally *tally, const struct kind *kind, uint64_t samples,
		   uint64_t eligible)
{
	return tally->samples >= samples &&
	       (!kind->family->needs_eligible || tally->eligible >= eligible);
}

static void close_round(struct threshold_test *test, const struct kind *kind,
			const struct thresholds *thresholds)
{
	enum level before = kind->grade(&test->streak, thresholds, BAR_REACHED);
	enum level now = kind->grade(&test->round, thresholds, BAR_HALFWAY);

	/* A mild past must not dilute a fault that has just become severe. */
	if (now == LEVEL_NONE || kind->grade(&test->round, thresholds, BAR_PROVEN) > before) {
		test->streak = (struct tally){ 0 };
		test->streak_rounds = 0;
	}
	if (now != LEVEL_NONE) {
		if (test->streak_rounds % STREAK_ROUNDS == 0)
			tally_halve(&test->streak);
		tally_add(&test->streak, &test->round);
		test->streak_rounds++;
	}
	test->last = test->round;
	test->round = (struct tally){ 0 };
	test->rounds++;
}

bool threshold_test_add(struct threshold_test *test, const struct kind *kind,
			const struct thresholds *thresholds, const struct symptom *symptom)
{
	const struct tally *sample = &symptom->tally;
	uint64_t now_ns = symptom->time_ns;

	if (test->round.samples == 0)
		test->round_began_ns = now_ns;
	tally_add(&test->round, sample);
	test->samples_since_hit =
		sample->hits ? 0 : test->samples_since_hit + (unsigned)sample->samples;

	if (now_ns < test->round_began_ns + ROUND_NS ||
	    !enough(&test->round, kind,
		    (thresholds->min_samples + PROVING_ROUNDS - 1) / PROVING_ROUNDS,
		    ROUND_ELIGIBLE * (uint64_t)thresholds->min_eligible))
		return false;
	close_round(test, kind, thresholds);
	return true;
}

enum level threshold_test_proven(const struct threshold_test *test, const struct kind *kind,
				 const struct thresholds *thresholds)
{
	if (test->streak_rounds < PROVING_ROUNDS)
		return LEVEL_NONE;
	return MIN(kind->grade(&test->streak, thresholds, BAR_PROVEN),
		   threshold_test_sustained(test, kind, thresholds));
}

enum level threshold_test_sustained(const struct threshold_test *test, const struct kind *kind,
				    const struct thresholds *thresholds)
{
	return kind->grade(&test->last, thresholds, BAR_HALFWAY);
}

bool threshold_test_promising(const struct threshold_test *test, const struct kind *kind,
			      const struct thresholds *thresholds, enum level level)
{
	bool young = test->rounds < PROVING_ROUNDS;

	if (level >= kind->worst || test->streak_rounds >= STREAK_ROUNDS ||
	    test->samples_since_hit >= PATIENCE_SAMPLES ||
	    (!young && test->streak.hits + test->round.hits < PRESENT_HITS))
		return false;

	struct tally so_far = test->streak;
	tally_add(&so_far, &test->round);
	return kind->grade(&so_far, thresholds, young ? BAR_HALFWAY : BAR_REACHED) >
	       MAX(level, LEVEL_INFO);
}

enum level tally_proven(const struct tally *tally, const struct kind *kind,
			const struct thresholds *thresholds)
{
	return enough(tally, kind, thresholds->min_samples, thresholds->min_eligible)
		       ? kind->grade(tally, thresholds, BAR_PROVEN)
		       : LEVEL_NONE;
}
