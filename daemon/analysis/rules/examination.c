#include "daemon/analysis/rules/examination.h"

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

static void add_symptom(struct examination *examination, enum finding_kind kind,
			const struct thresholds *thresholds, const struct capture *capture,
			const struct observation *seen)
{
	struct lane_hits hits = hits_of(kind, capture, seen);
	struct episode **episode = &examination->episodes[kind];
	bool has_lanes = kind != KIND_DIRTY_UPPER && kind != KIND_AVX512;
	struct spot spot;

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
		spot_from_capture(capture, hits.at, &spot);
		symptom.spot = &spot;
	}
	episode_add(*episode, thresholds, &examination->past, &symptom);
}

static bool wants_samples(const struct examination *examination,
			  const struct thresholds *thresholds, uint32_t tid)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (examination->episodes[kind] &&
		    episode_wants_samples(examination->episodes[kind], thresholds, tid))
			return true;
	return false;
}

bool examination_add(struct examination *examination, const struct thresholds *thresholds,
		     const struct capture *capture, const struct observation *observation)
{
	if (observation->class == CLASS_UNOBSERVED)
		return false;
	profile_sums_add(&examination->profile, capture, observation);
	if (!capture->registers) {
		add_symptom(examination, KIND_AVX512, thresholds, capture, observation);
		return false;
	}

	for (size_t i = 0; i < ARRAY_LEN(episodic_kinds); i++)
		add_symptom(examination, episodic_kinds[i], thresholds, capture, observation);
	if (observation->has_mode)
		mode_watch_add(&examination->modes, capture, observation);
	examination->past.samples++;
	examination->past.eligible += observation->lanes > 0;
	examination->past.ns += capture->weight_ns;
	return wants_samples(examination, thresholds, capture->task.tid);
}

bool examination_undecided(const struct examination *examination,
			   const struct thresholds *thresholds)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		const struct episode *episode = examination->episodes[kind];

		if (episode && episode->level == LEVEL_NONE && episode->total.hits > 1 &&
		    episode_wants_samples(episode, thresholds, 0))
			return true;
	}
	return false;
}

void examination_conclude(struct examination *examination, const struct thresholds *thresholds)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (examination->episodes[kind])
			episode_conclude(examination->episodes[kind], thresholds,
					 &examination->past);
}

static void diagnose_fallback(struct examination *examination, const struct thresholds *thresholds,
			      struct diagnosis *ret)
{
	const struct precedent *precedent = &examination->precedent;

	if (precedent->exists)
		fallback_diagnose(&precedent->profile, precedent->same_arguments,
				  examination->has_fallen_back, &examination->profile, thresholds,
				  ret);
	examination->has_fallen_back = ret->level != LEVEL_NONE;
}

/* AVX-512 is news unless the program has used it before. */
static bool avx512_is_expected(const struct precedent *precedent)
{
	return !precedent->looked_up ||
	       (precedent->exists && precedent->profile.shares[FEATURE_512] > 0);
}

void examination_diagnose(struct examination *examination, enum finding_kind kind,
			  const struct thresholds *thresholds, uint64_t now_ns,
			  struct diagnosis *ret)
{
	struct episode *episode = examination->episodes[kind];

	ret->level = LEVEL_NONE;
	if (kind == KIND_FP_MODE) {
		mode_watch_diagnose(&examination->modes, thresholds, ret);
	} else if (kind == KIND_FALLBACK) {
		diagnose_fallback(examination, thresholds, ret);
	} else if (episode) {
		episode_expire(episode, thresholds, now_ns);
		episode_diagnose(episode, ret);
	}
	if (kind == KIND_AVX512 && ret->level == LEVEL_INFO &&
	    avx512_is_expected(&examination->precedent))
		ret->level = LEVEL_NONE;
}

bool examination_has_symptoms(const struct examination *examination)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (examination->episodes[kind] && examination->episodes[kind]->open)
			return true;
	return examination->modes.departed;
}

void examination_done(struct examination *examination)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		free(examination->episodes[kind]);
}
