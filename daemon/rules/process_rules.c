#include "daemon/rules/process_rules.h"

#include <vecmond/inspect.h>
#include <vecmond/settings.h>

static const enum finding_kind episodic_kinds[] = { KIND_NAN, KIND_INF, KIND_DENORMAL,
						    KIND_DIRTY_UPPER, KIND_AVX512 };

/* For a symptom that has no lanes, a hit is one lane. */
static struct lane_hits hits_of(enum finding_kind kind, const struct capture *capture,
				const struct observation *seen)
{
	switch (kind) {
	case KIND_NAN:
		return seen->nan;
	case KIND_INF:
		return seen->inf;
	case KIND_DENORMAL:
		return seen->denormal;
	case KIND_DIRTY_UPPER:
		return (struct lane_hits){ .lanes = seen->dirty_upper, .at = seen->dirty_at };
	default:
		return (struct lane_hits){ .lanes = capture->isa != ISA_ARM64 &&
						    seen->width == WIDTH_512 &&
						    seen->class != CLASS_MATRIX,
					   .at = seen->at };
	}
}

static void add_symptom(struct process_rules *rules, enum finding_kind kind,
			const struct thresholds *thresholds, const struct capture *capture,
			const struct observation *seen)
{
	struct lane_hits hits = hits_of(kind, capture, seen);
	struct episode **episode = &rules->episodes[kind];
	bool has_lanes = kind != KIND_DIRTY_UPPER && kind != KIND_AVX512;
	struct raw_site raw;

	if (!*episode) {
		if (!hits.lanes || !(*episode = calloc(1, sizeof(**episode))))
			return;
		(*episode)->kind = kind;
	}

	struct symptom symptom = {
		.time_ns = capture->time_ns,
		.tid = capture->task.tid,
		.tally = { .samples = 1,
			   .eligible = !has_lanes || seen->lanes > 0,
			   .hits = hits.lanes > 0,
			   .overflowed = seen->overflowed,
			   .lanes = has_lanes ? seen->lanes : 0,
			   .hit_lanes = has_lanes ? MIN(hits.lanes, seen->lanes) : 0 },
		.element = hits.element,
	};
	if (hits.lanes) {
		raw_site_from_capture(capture, hits.at, &raw);
		symptom.raw = &raw;
	}
	episode_add(*episode, thresholds, &rules->past, &symptom);
}

static bool wants_samples(const struct process_rules *rules, const struct thresholds *thresholds,
			  uint32_t tid)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (rules->episodes[kind] &&
		    episode_wants_samples(rules->episodes[kind], thresholds, tid))
			return true;
	return false;
}

bool process_rules_add(struct process_rules *rules, const struct thresholds *thresholds,
		       const struct capture *capture, const struct observation *observation)
{
	if (observation->class == CLASS_UNOBSERVED)
		return false;
	vector_use_sums_add(&rules->use, capture, observation);
	if (!capture->registers) {
		add_symptom(rules, KIND_AVX512, thresholds, capture, observation);
		return false;
	}

	for (size_t i = 0; i < ARRAY_LEN(episodic_kinds); i++)
		add_symptom(rules, episodic_kinds[i], thresholds, capture, observation);
	if (observation->has_mode)
		mode_watch_add(&rules->modes, capture, observation);
	rules->past.samples++;
	rules->past.eligible += observation->lanes > 0;
	rules->past.ns += capture->weight_ns;
	return wants_samples(rules, thresholds, capture->task.tid);
}

bool process_rules_undecided(const struct process_rules *rules, const struct thresholds *thresholds)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		const struct episode *episode = rules->episodes[kind];

		if (episode && episode->level == LEVEL_NONE && episode->total.hits > 1 &&
		    episode_wants_samples(episode, thresholds, 0))
			return true;
	}
	return false;
}

void process_rules_conclude(struct process_rules *rules, const struct thresholds *thresholds)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (rules->episodes[kind])
			episode_conclude(rules->episodes[kind], thresholds, &rules->past);
}

static void diagnose_fallback(struct process_rules *rules, const struct thresholds *thresholds,
			      struct diagnosis *ret)
{
	const struct baseline_match *match = &rules->match;

	if (match->exists)
		fallback_diagnose(&match->use, match->same_arguments, rules->has_fallen_back,
				  &rules->use, thresholds, ret);
	rules->has_fallen_back = ret->level != LEVEL_NONE;
}

/* AVX-512 is news unless the program has used it before. */
static bool avx512_is_expected(const struct baseline_match *match)
{
	return !match->looked_up || (match->exists && match->use.shares[FEATURE_512] > 0);
}

void process_rules_diagnose(struct process_rules *rules, enum finding_kind kind,
			    const struct thresholds *thresholds, uint64_t now_ns,
			    struct diagnosis *ret)
{
	struct episode *episode = rules->episodes[kind];

	ret->level = LEVEL_NONE;
	if (kind == KIND_FP_MODE) {
		mode_watch_diagnose(&rules->modes, thresholds, ret);
	} else if (kind == KIND_FALLBACK) {
		diagnose_fallback(rules, thresholds, ret);
	} else if (episode) {
		episode_expire(episode, thresholds, now_ns);
		episode_diagnose(episode, ret);
	}
	if (kind == KIND_AVX512 && ret->level == LEVEL_INFO && avx512_is_expected(&rules->match))
		ret->level = LEVEL_NONE;
}

bool process_rules_has_symptoms(const struct process_rules *rules)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (rules->episodes[kind] && rules->episodes[kind]->open)
			return true;
	return rules->modes.departed;
}

void process_rules_done(struct process_rules *rules)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		free(rules->episodes[kind]);
}
