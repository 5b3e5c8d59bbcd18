#include "daemon/rules/episode.h"

#include <vecmond/settings.h>

#include <math.h>
#include <string.h>

#define PRESENT_HITS 3
#define HOLD_MAX_NS (600 * NS_PER_S)
#define SUSPECT_QUIET_NS (2 * NS_PER_S)

/* Fast sampling collects many clean samples while a program is only setting up. */
#define ONSET_CLEAN_NS (3 * NS_PER_S)

/* How seldom a steady trickle of hits may be taken for an onset. */
#define ONSET_CHANCE 0.002

struct ruling {
	enum level level;
	const char *rule;
	const struct tally *basis;
	uint32_t tid;
};

/* A symptom that comes and goes is held across its own gaps, so that its finding does not flap. */
static uint64_t hold_ns(const struct episode *episode, const struct thresholds *thresholds)
{
	return MAX(thresholds->resolve_after_ns, MIN(3 * episode->longest_gap_ns, HOLD_MAX_NS));
}

static bool was_clean(const struct episode *episode, const struct thresholds *thresholds)
{
	return episode->kind->is_value && !episode->has_recurred &&
	       episode->before.eligible >= thresholds->onset_clean_samples &&
	       episode->before.ns >= ONSET_CLEAN_NS;
}

/* If hits had always come at one rate, how likely is it that they would crowd into this episode?
 * Its first hit is left out, since that is what opened it. */
static double chance_of_crowding(const struct episode *episode)
{
	double since = (double)episode->total.eligible;
	double share = since / (since + (double)episode->before.eligible);

	return pow(share * (double)(1 + episode->stray_hits), (double)episode->total.hits - 1);
}

static bool is_onset(const struct episode *episode, const struct thresholds *thresholds)
{
	const struct tally *total = &episode->total;

	if (!was_clean(episode, thresholds) ||
	    episode->last_hit_ns < episode->first_hit_ns + NS_PER_S ||
	    chance_of_crowding(episode) > ONSET_CHANCE)
		return false;
	/* A few lanes of Inf that nothing overflowed into are a mask, as in softmax. */
	return !episode->kind->is_mask || total->overflowed > 0 ||
	       tally_saturated(total, thresholds, BAR_REACHED);
}

static struct ruling rule_by_share(const struct episode *episode, enum level level,
				   const struct tally *basis, uint32_t tid)
{
	const char *rule = episode->kind->is_value ? RULE_SATURATED
			   : level == LEVEL_INFO   ? RULE_PRESENT
						   : RULE_SHARE;

	return (struct ruling){ level, rule, basis, tid };
}

/* The rules that need only a few hits. */
static struct ruling rule_by_presence(const struct episode *episode,
				      const struct thresholds *thresholds)
{
	struct ruling ruling = { LEVEL_NONE, RULE_PRESENT, &episode->total, 0 };

	if (episode->total.hits < PRESENT_HITS)
		return ruling;
	if (episode->kind->is_policy && thresholds->forbid_avx512)
		return (struct ruling){ LEVEL_WARNING, RULE_FORBIDDEN, &episode->total, 0 };
	if (is_onset(episode, thresholds))
		return (struct ruling){ LEVEL_WARNING, RULE_ONSET, &episode->total, 0 };
	if (episode->kind->is_policy || episode->kind->is_value)
		ruling.level = LEVEL_INFO;
	return ruling;
}

/* The first of two equals wins. */
static struct ruling graver(struct ruling a, struct ruling b)
{
	return b.level > a.level ? b : a;
}

static void adopt(struct episode *episode, struct ruling ruling, uint64_t now_ns)
{
	episode->level = ruling.level;
	episode->rule = ruling.rule;
	episode->basis = *ruling.basis;
	episode->basis_tid = ruling.tid;
	episode->supported_ns = now_ns;
}

static bool still_supported(const struct episode *episode, const struct thresholds *thresholds)
{
	if (episode->rule && strcmp(episode->rule, RULE_ONSET) == 0)
		return true;
	return MAX(threshold_test_sustained(&episode->process, episode->kind, thresholds),
		   threshold_test_sustained(&episode->thread, episode->kind, thresholds)) >=
	       episode->level;
}

static void review(struct episode *episode, const struct thresholds *thresholds, uint64_t now_ns)
{
	const struct kind *kind = episode->kind;
	struct ruling ruling = graver(
		rule_by_share(episode, threshold_test_proven(&episode->process, kind, thresholds),
			      &episode->process.streak, 0),
		rule_by_share(episode, threshold_test_proven(&episode->thread, kind, thresholds),
			      &episode->thread.streak, episode->suspect_tid));

	/* The lesser rules wait for a test that is under way, so that a fault is
	 * announced once. */
	if (episode->level != LEVEL_NONE || !episode_wants_samples(episode, thresholds, 0))
		ruling = graver(ruling, rule_by_presence(episode, thresholds));
	else if (ruling.level == LEVEL_INFO)
		return;

	if (ruling.level < episode->level && still_supported(episode, thresholds))
		episode->supported_ns = now_ns;
	else if (ruling.level >= episode->level ||
		 now_ns >= episode->supported_ns + hold_ns(episode, thresholds))
		adopt(episode, ruling, now_ns);
}

static bool suspect_holds_up(const struct episode *episode, const struct thresholds *thresholds,
			     uint64_t now_ns)
{
	return episode->suspect_tid != 0 && now_ns < episode->suspect_hit_ns + SUSPECT_QUIET_NS &&
	       (threshold_test_sustained(&episode->thread, episode->kind, thresholds) >
			LEVEL_INFO ||
		threshold_test_promising(&episode->thread, episode->kind, thresholds, LEVEL_NONE));
}

static void add_hit(struct episode *episode, const struct thresholds *thresholds,
		    const struct past *past, const struct symptom *symptom)
{
	uint64_t now_ns = symptom->time_ns;

	if (!episode->open) {
		episode->open = true;
		episode->first_hit_ns = now_ns;
		episode->before = *past;
	}
	/* Samples from different CPUs arrive slightly out of order. */
	if (episode->last_hit_ns && now_ns > episode->last_hit_ns &&
	    now_ns - episode->last_hit_ns < HOLD_MAX_NS)
		episode->longest_gap_ns =
			MAX(episode->longest_gap_ns, now_ns - episode->last_hit_ns);
	episode->last_hit_ns = MAX(episode->last_hit_ns, now_ns);
	episode->element = symptom->element;
	blame_add(&episode->blame, symptom->raw);

	if (symptom->tid != episode->suspect_tid &&
	    !suspect_holds_up(episode, thresholds, now_ns)) {
		episode->suspect_tid = symptom->tid;
		episode->thread = (struct threshold_test){ 0 };
	}
	if (symptom->tid == episode->suspect_tid)
		episode->suspect_hit_ns = now_ns;
}

void episode_add(struct episode *episode, const struct thresholds *thresholds,
		 const struct past *past, const struct symptom *symptom)
{
	const struct kind *kind = episode->kind;
	uint64_t now_ns = symptom->time_ns;

	if (symptom->tally.hits)
		add_hit(episode, thresholds, past, symptom);
	if (!episode->open)
		return;

	tally_add(&episode->total, &symptom->tally);
	if (!kind->grade)
		return adopt(episode, rule_by_presence(episode, thresholds), now_ns);

	bool closed =
		threshold_test_add(&episode->process, kind, thresholds, &symptom->tally, now_ns);
	if (symptom->tid == episode->suspect_tid)
		closed |= threshold_test_add(&episode->thread, kind, thresholds, &symptom->tally,
					     now_ns);

	if (closed && episode->process.rounds >= 2)
		review(episode, thresholds, now_ns);
}

bool episode_wants_samples(const struct episode *episode, const struct thresholds *thresholds,
			   uint32_t tid)
{
	const struct kind *kind = episode->kind;

	if (!episode->open || !kind->grade)
		return false;
	if (was_clean(episode, thresholds) && episode->process.rounds < 2 &&
	    episode->total.samples < 4 * (uint64_t)thresholds->min_samples)
		return true;
	return threshold_test_promising(&episode->process, kind, thresholds, episode->level) ||
	       ((tid == 0 || tid == episode->suspect_tid) &&
		threshold_test_promising(&episode->thread, kind, thresholds, episode->level));
}

void episode_expire(struct episode *episode, const struct thresholds *thresholds, uint64_t now_ns)
{
	if (!episode->open || now_ns < episode->last_hit_ns + hold_ns(episode, thresholds))
		return;
	*episode = (struct episode){
		.kind = episode->kind,
		.has_recurred = episode->has_recurred || episode->level != LEVEL_NONE,
		.stray_hits = episode->stray_hits + episode->total.hits,
		.last_hit_ns = episode->last_hit_ns,
		.longest_gap_ns = episode->longest_gap_ns,
	};
}

void episode_conclude(struct episode *episode, const struct thresholds *thresholds,
		      const struct past *past)
{
	if (!episode->open || !episode->kind->grade || past->samples < thresholds->min_samples)
		return;

	/* With no second round to confirm it, a fault must have filled a good part of the run. */
	struct ruling ruling = rule_by_presence(episode, thresholds);
	if (episode->total.samples * 4 >= past->samples) {
		enum level level = tally_proven(&episode->total, episode->kind, thresholds);

		ruling = graver(rule_by_share(episode, level, &episode->total, 0), ruling);
	}
	if (ruling.level > episode->level)
		adopt(episode, ruling, episode->last_hit_ns);
}

void episode_diagnose(const struct episode *episode, struct diagnosis *ret)
{
	const struct tally *basis = &episode->basis;

	*ret = (struct diagnosis){ .level = episode->level };
	if (episode->level == LEVEL_NONE)
		return;

	ret->first_ns = episode->first_hit_ns;
	ret->last_ns = episode->last_hit_ns;
	ret->raw = blame_worst(&episode->blame, episode->basis_tid);
	ret->evidence = (struct evidence){
		.samples = basis->samples,
		.eligible = basis->eligible,
		.hits = basis->hits,
		.lane_share = basis->lanes ? (double)basis->hit_lanes / (double)basis->lanes : 0,
		.time_share = (double)basis->hits / (double)basis->samples,
		.element = episode->element,
	};
	snprintf(ret->evidence.rule, sizeof(ret->evidence.rule), "%s", episode->rule);
}
