/* Beside each bound is a program of tests/e2e/corpus.py that needs it. */
#include "daemon/rules/episode.h"

#include <vecmond/settings.h>
#include <vecmond/text.h>

/* With fewer hits, values that are made anew can look like a failure by chance. */
#define NATURE_HITS 30

/* The share of the eligible samples that must have no number. Some are left, since a general
 * routine also serves constants (numpy-spectral-unstable). */
#define CROWDED_OUT_MIN (3.0 / 4)

/* How often memory must be read again, and still hold them (fortran-a-third-unstable). A block at
 * the edge of a failed region has numbers too. A search stays far below (numpy-calibration). */
#define REREADS_MIN 16
#define STAYED_MIN 0.85

/* The share of the hits that shows a stencil. One NaN spreads through a Jacobi sweep as a
 * checkerboard, so it neither fills whole vectors nor stays in one cell (fortran-checkerboard). */
#define MIXED_MIN (1.0 / 2)

/* A sample shows memory only if it falls just before a load, and some loops get hardly any such.
 * There, values count as staying if they are in this share of the samples of a state that is
 * updated in place or by a stencil (`third` in tests/workloads/verdicts.c). A search that starts
 * afresh now and then stays below it (numba-ensemble). */
#define ALWAYS_THERE_MIN (15.0 / 16)

/* A failure fills whole vectors. Missing values are scattered among numbers (numpy-negated-gaps).
 */
#define WHOLE_MIN (1.0 / 2)

/* The share of the hits that shows a second library at work on them (pytorch-empty-row-later). */
#define OTHER_FILE_MIN (1.0 / 16)

/* When one sample without numbers is mostly followed by another, whole trials are failing, one at a
 * time (numpy-slow-calibration). A failed part of the data is met in passing. */
#define WHOLE_AGAIN_MAX (1.0 / 2)

/* Fast sampling collects many clean samples while a program is only setting up. */
#define CLEAN_PAST_NS (3 * NS_PER_S)

/* An onset outlasts a trial step that a solver takes back (scipy-trial-steps). */
#define ONSET_HITS 20
#define ONSET_NS (2 * NS_PER_S)

/* At their present rate, the clean past should have had this many hits. */
#define ONSET_MISSED_HITS 5

/* A burst waits for an onset for this many times min_samples. */
#define ONSET_PATIENCE 8

/* A process that ends is judged on a stretch of this share of its samples. If that could be missing
 * data, it must also have been the only such stretch, with this share of all hits. */
#define STRETCH_MIN (1.0 / 32)
#define ONLY_STRETCH_MIN (3.0 / 4)

/* A process is not called healthy while what looks like a failure fills this share of its recent
 * lanes (numpy-fill-value). */
#define DOUBTFUL_LANES 0.005
#define RECENT_ELIGIBLE 400

/* A process with more missing values than this among its hits has no part in a program's failure.
 */
#define RESEMBLANCE_MARKED_MAX (1.0 / 2)

static bool looks_failed(const struct episode *episode, const struct tally *tally)
{
	return nature_looks_failed(episode->kind->nature(tally));
}

static bool was_clean(const struct episode *episode, const struct thresholds *thresholds)
{
	return episode->before.eligible >= thresholds->onset_clean_samples &&
	       episode->before.ns >= CLEAN_PAST_NS;
}

/* A program that tests for such values expects them. Not so one that lets them into a matrix
 * product: its tests are those inside exp() and the like (pytorch-empty-row-later). */
static bool could_be_failure(const struct episode *episode, const struct tally *total)
{
	return looks_failed(episode, total) &&
	       (ratio(total->handled, total->hits) < episode->kind->handled_min ||
		values_feed_matrix_products(total));
}

static bool crowd_out_numbers(const struct value_tests *tests)
{
	return ratio(tests->total.whole, tests->total.eligible) >= CROWDED_OUT_MIN &&
	       !takeover_keeps_coming_back(&tests->takeover);
}

static bool are_mixed(const struct tally *total)
{
	return ratio(total->mixed, total->hits) >= MIXED_MIN;
}

/* Whether the values stay in the memory where they were found. With too few reads to tell, the
 * answer is no if it must be known, as for a finding, and yes otherwise, as for a burst. */
static bool may_stay(const struct tally *total, bool must_be_known)
{
	bool are_carried = values_are_carried(total);

	if ((are_carried || are_mixed(total)) &&
	    ratio(total->hits, total->eligible) >= ALWAYS_THERE_MIN)
		return true;
	if (!are_carried && ratio(total->whole, total->hits) < WHOLE_MIN)
		return false;
	for (enum block_size size = 0; size < BLOCK_SIZE_COUNT; size++)
		if (total->rereads[size] < REREADS_MIN
			    ? !must_be_known
			    : ratio(total->stayed[size], total->rereads[size]) >= STAYED_MIN)
			return true;
	return false;
}

static bool are_passed_on(const struct tally *total)
{
	return (values_feed_matrix_products(total) || are_mixed(total) ||
		ratio(total->in_other_file, total->hits) >= OTHER_FILE_MIN) &&
	       ratio(total->whole_again, total->hits) <= WHOLE_AGAIN_MAX;
}

/* A share of such values is graded only if they are seen to last. That is asked of the whole
 * episode and not of the latest rounds, which would sooner or later pass the test by chance. */
static bool share_counts(const struct episode *episode, const struct value_tests *tests,
			 bool must_be_known)
{
	return could_be_failure(episode, &tests->total) &&
	       (crowd_out_numbers(tests) || may_stay(&tests->total, must_be_known));
}

static bool began_in_mid_run(const struct episode *episode, const struct thresholds *thresholds,
			     enum bar bar)
{
	const struct tally *total = &episode->total;
	double missed_hits = (double)episode->before.eligible * ratio(total->hits, total->eligible);

	return was_clean(episode, thresholds) && could_be_failure(episode, total) &&
	       tally_fills_lanes(total, episode->kind->onset_lanes, bar) &&
	       missed_hits >=
		       (double)(ONSET_MISSED_HITS * (1 + episode->state.value.stray_failures));
}

static bool is_onset(const struct episode *episode, const struct thresholds *thresholds)
{
	const struct tally *total = &episode->total;

	return total->hits >= ONSET_HITS &&
	       episode->memory.last_hit_ns >= episode->first_hit_ns + ONSET_NS &&
	       began_in_mid_run(episode, thresholds, BAR_REACHED) &&
	       (are_passed_on(total) || may_stay(total, true));
}

static struct ruling ruling_of(const struct kind *kind, enum level level, const struct tally *basis,
			       uint32_t tid)
{
	return (struct ruling){ level, level == kind->worst ? RULE_SATURATED : RULE_COMPUTED, basis,
				tid };
}

static struct ruling rule_by_tests(const struct episode *episode, const struct value_tests *tests,
				   const struct thresholds *thresholds, uint32_t tid)
{
	const struct kind *kind = episode->kind;

	if (tests->takeover.proven)
		return ruling_of(kind, kind->worst, &tests->takeover.run, tid);
	if (tests->total.hits < NATURE_HITS || !share_counts(episode, tests, true))
		return (struct ruling){ .level = LEVEL_NONE };
	return ruling_of(kind, threshold_test_proven(&tests->share, kind, thresholds),
			 &tests->share.streak, tid);
}

static struct ruling rule_by_presence(const struct episode *episode,
				      const struct thresholds *thresholds)
{
	if (episode->total.hits < PRESENT_HITS)
		return (struct ruling){ .level = LEVEL_NONE };
	if (is_onset(episode, thresholds))
		return (struct ruling){ LEVEL_WARNING, RULE_ONSET, &episode->total, 0 };
	return (struct ruling){ LEVEL_INFO, RULE_PRESENT, &episode->total, 0 };
}

static enum level sustained(const struct kind *kind, const struct value_tests *tests,
			    const struct thresholds *thresholds)
{
	return takeover_sustained(&tests->takeover, thresholds)
		       ? kind->worst
		       : threshold_test_sustained(&tests->share, kind, thresholds);
}

static bool promising(const struct episode *episode, const struct value_tests *tests,
		      const struct thresholds *thresholds, enum level level)
{
	const struct kind *kind = episode->kind;

	return level < kind->worst &&
	       (takeover_promising(&tests->takeover, kind, thresholds) ||
		(share_counts(episode, tests, false) &&
		 threshold_test_promising(&tests->share, kind, thresholds, level)));
}

static void review(struct episode *episode, const struct thresholds *thresholds, uint64_t now_ns)
{
	const struct value_state *state = &episode->state.value;
	struct ruling ruling =
		graver(rule_by_tests(episode, &state->all, thresholds, 0),
		       rule_by_tests(episode, &state->thread, thresholds, episode->focus_tid));
	enum level support = MAX(sustained(episode->kind, &state->all, thresholds),
				 sustained(episode->kind, &state->thread, thresholds));

	/* An onset is an event of the past, so its warning holds until the episode closes. */
	if (episode->rule == RULE_ONSET)
		support = episode->level;
	ruling = graver(ruling, rule_by_presence(episode, thresholds));
	/* An onset waits for a test that could still prove more, so that it is announced once. */
	if (ruling.rule == RULE_ONSET && episode->level == LEVEL_NONE &&
	    promising(episode, &state->all, thresholds, LEVEL_WARNING))
		return;
	episode_review(episode, thresholds, ruling, support, now_ns);
}

static void count(struct episode *episode, struct symptom *symptom)
{
	value_count(&episode->state.value.counter, episode->kind == &kinds[KIND_NAN], symptom);
}

/* Returns whether that closed a round. */
static bool feed(const struct episode *episode, struct value_tests *tests,
		 const struct thresholds *thresholds, const struct symptom *symptom)
{
	tally_add(&tests->total, &symptom->tally);
	takeover_add(&tests->takeover, episode->kind, thresholds, symptom,
		     was_clean(episode, thresholds));
	return threshold_test_add(&tests->share, episode->kind, thresholds, symptom);
}

/* What the takeover has learnt stays: threads that share data share its missing values too. */
static void restart(struct value_tests *tests)
{
	tests->total = (struct tally){ 0 };
	tests->share = (struct threshold_test){ 0 };
	takeover_restart(&tests->takeover);
}

static bool focus_looks_sick(const struct episode *episode, const struct thresholds *thresholds)
{
	const struct value_tests *thread = &episode->state.value.thread;

	return sustained(episode->kind, thread, thresholds) > LEVEL_INFO ||
	       promising(episode, thread, thresholds, LEVEL_NONE);
}

static void add(struct episode *episode, const struct thresholds *thresholds,
		const struct symptom *symptom)
{
	struct value_state *state = &episode->state.value;
	bool in_focus = symptom->tid == episode->focus_tid;

	if (symptom->tally.hits &&
	    episode_move_focus(episode, symptom, in_focus || focus_looks_sick(episode, thresholds)))
		restart(&state->thread);
	tally_add(&state->recent, &symptom->tally);
	if (state->recent.eligible >= RECENT_ELIGIBLE)
		tally_halve(&state->recent);

	bool has_news = feed(episode, &state->all, thresholds, symptom);
	if (symptom->tid && symptom->tid == episode->focus_tid)
		has_news |= feed(episode, &state->thread, thresholds, symptom);
	has_news |= symptom->tally.hits && episode->level < episode->kind->worst;
	if (has_news && episode->total.samples >= thresholds->min_samples)
		review(episode, thresholds, symptom->time_ns);
}

static bool awaits_onset(const struct episode *episode, const struct thresholds *thresholds)
{
	return episode->level < LEVEL_WARNING &&
	       episode->total.samples < ONSET_PATIENCE * (uint64_t)thresholds->min_samples &&
	       began_in_mid_run(episode, thresholds, BAR_HALFWAY) && !is_onset(episode, thresholds);
}

static enum interest interest(const struct episode *episode, const struct thresholds *thresholds)
{
	const struct value_state *state = &episode->state.value;

	if (awaits_onset(episode, thresholds) ||
	    promising(episode, &state->all, thresholds, episode->level))
		return INTEREST_ALL;
	return promising(episode, &state->thread, thresholds, episode->level) ? INTEREST_THREAD
									      : INTEREST_NONE;
}

/* Judges the longest stretch without numbers in a process that has ended. */
static struct ruling rule_by_stretch(const struct episode *episode, const struct value_tests *tests,
				     const struct thresholds *thresholds, const struct past *past,
				     bool unbroken)
{
	const struct takeover *takeover = &tests->takeover;
	const struct tally *stretch = &takeover->longest;
	const struct kind *kind = episode->kind;
	uint32_t tid = tests == &episode->state.value.thread ? episode->focus_tid : 0;

	if (takeover_lasted_to_the_end(takeover, kind))
		return ruling_of(kind, kind->worst, &takeover->run, tid);

	bool is_long = stretch->samples >= thresholds->min_samples &&
		       stretch->hits >= thresholds->min_eligible &&
		       ratio(stretch->samples, past->samples) >= STRETCH_MIN;
	bool is_only = ratio(stretch->hits, episode->total.hits) >= ONLY_STRETCH_MIN;
	bool is_failure = looks_failed(episode, stretch)
				  ? is_only || !takeover_keeps_coming_back(takeover)
				  : is_only && unbroken;

	return ruling_of(kind, is_long && is_failure ? kind->worst : LEVEL_NONE, stretch, tid);
}

static struct ruling conclude(const struct episode *episode, const struct thresholds *thresholds,
			      const struct past *past, bool unbroken)
{
	const struct value_state *state = &episode->state.value;
	const struct kind *kind = episode->kind;
	const struct tally *total = &episode->total;
	struct ruling ruling =
		graver(rule_by_stretch(episode, &state->all, thresholds, past, unbroken),
		       rule_by_stretch(episode, &state->thread, thresholds, past, unbroken));

	if (episode_covers_run(episode, past) && share_counts(episode, &state->all, true))
		ruling = graver(ruling,
				ruling_of(kind, tally_proven(total, kind, thresholds), total, 0));
	return graver(ruling, rule_by_presence(episode, thresholds));
}

static bool is_harmless(const struct episode *episode, const struct thresholds *thresholds)
{
	const struct tally *recent = &episode->state.value.recent;
	enum nature nature = episode->kind->nature(recent);
	bool is_known = recent->hits >= NATURE_HITS;

	if (episode->level > LEVEL_INFO || episode_interest(episode, thresholds) != INTEREST_NONE)
		return false;
	if (is_known && nature == NATURE_MASK)
		return true;
	if (episode->memory.clean < CLEAN_SAMPLES)
		return false;
	if (recent->hits < PRESENT_HITS || (is_known && nature_is_benign(nature, recent)))
		return true;
	if (nature_looks_failed(nature) && tally_fills_lanes(recent, DOUBTFUL_LANES, BAR_PROVEN))
		return false;
	/* Harmless values must leave some numbers (numpy-clouds-later, numpy-stuck-metropolis). */
	if (takeover_is_unusual(&episode->state.value.all.takeover, thresholds))
		return false;
	return nature == NATURE_MISSING ||
	       ratio(recent->whole, recent->eligible) < thresholds->saturated_samples ||
	       !tally_fills_lanes(recent, thresholds->saturated_lanes, BAR_REACHED);
}

static bool resembles(const struct episode *episode, const struct episode *pooled)
{
	if (looks_failed(pooled, &pooled->basis))
		return ratio(episode->total.marked, episode->total.hits) <= RESEMBLANCE_MARKED_MAX;
	return !episode->state.value.all.takeover.has_recovered;
}

static void diagnose(const struct episode *episode, struct diagnosis *ret)
{
	TEXT_COPY(ret->evidence.nature, nature_names[episode->kind->nature(&episode->basis)]);
}

static void close_episode(struct episode *episode)
{
	struct value_state *state = &episode->state.value;
	struct value_state next = { .stray_failures = state->stray_failures,
				    .all.takeover.comebacks = state->all.takeover.comebacks,
				    .thread.takeover.comebacks = state->thread.takeover.comebacks };

	if (episode->level <= LEVEL_INFO && looks_failed(episode, &episode->total))
		next.stray_failures += episode->total.hits;
	*state = next;
}

const struct rule_family value_rules = {
	.needs_registers = true,
	.pools = true,
	.needs_eligible = true,
	.count = count,
	.add = add,
	.interest = interest,
	.conclude = conclude,
	.is_harmless = is_harmless,
	.resembles = resembles,
	.diagnose = diagnose,
	.close = close_episode,
};
