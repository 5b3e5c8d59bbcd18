#include "daemon/rules/symptoms.h"

/* A hole that was seen speaks for this many samples: it may be in sight only as it is loaded. */
#define HOLE_SAMPLES 200

static struct tally tally_value(const struct symptoms *symptoms, const struct sample *sample,
				struct lane_hits hits)
{
	const struct observation *seen = sample->seen;
	/* On arm64, an invalid operation gives the very bits that mark a missing value. */
	bool bits_tell = sample->capture->isa != ISA_ARM64;
	bool fed = hits.traits & TRAIT_FED, only_result = hits.lanes && !fed;
	bool multiplies = seen->class == CLASS_FP_MUL || seen->class == CLASS_FP_FMA;
	/* Arithmetic makes no hole, so one that a product gives was also its factor. */
	bool is_product = multiplies && (only_result || hits.traits & TRAIT_MARKED);

	return (struct tally){
		.samples = 1 + sample->capture->skipped,
		.eligible = seen->lanes > 0,
		.hits = hits.lanes > 0,
		.lanes = seen->results,
		.hit_lanes = MIN(hits.results, seen->results),
		.fed = fed,
		.multiplied = hits.traits & TRAIT_MULTIPLIED || is_product,
		.generated = !!(hits.traits & TRAIT_GENERATED),
		.marked = bits_tell && hits.traits & TRAIT_MARKED,
		.positive = !!(hits.traits & TRAIT_POSITIVE),
		.first_lane = !!(hits.traits & TRAIT_FIRST_LANE),
		.fresh = only_result && seen->class == CLASS_FP_DIV,
		.holes = symptoms->past.samples < symptoms->holes_until,
		.infinities = seen->inf.lanes > 0,
		.comparisons = seen->class == CLASS_FP_OTHER,
	};
}

static struct tally tally_time(const struct kind *kind, const struct sample *sample,
			       struct lane_hits hits)
{
	const struct observation *seen = sample->seen;

	return (struct tally){ .samples = 1 + sample->capture->skipped,
			       .eligible = !kind->has_lanes || seen->lanes > 0,
			       .hits = hits.lanes > 0,
			       .lanes = kind->has_lanes ? seen->lanes : 0,
			       .hit_lanes = kind->has_lanes ? MIN(hits.lanes, seen->lanes) : 0 };
}

static bool add_symptom(struct symptoms *symptoms, enum finding_kind which,
			const struct thresholds *thresholds, const struct sample *sample)
{
	const struct kind *kind = &kinds[which];
	const struct capture *capture = sample->capture;
	struct episode **episode = &symptoms->episodes[which];
	struct lane_hits hits = kind->hits(sample);
	struct raw_site raw;

	if (!*episode) {
		if (!hits.lanes || !(*episode = calloc(1, sizeof(**episode))))
			return false;
		(*episode)->kind = kind;
	}

	struct symptom symptom = {
		.time_ns = capture->time_ns,
		.tid = symptoms->pooled ? 0 : capture->task.tid,
		.location = &capture->location,
		.tally = kind->nature ? tally_value(symptoms, sample, hits)
				      : tally_time(kind, sample, hits),
		.clean = hits.lanes ? kind->nature && hits.traits & TRAIT_PARTIAL
				    : !kind->nature || sample->seen->finite,
		.element = hits.element,
	};
	/* A site needs the process that it was seen in, so a pool has none. */
	if (hits.lanes && !symptoms->pooled) {
		raw_site_from_capture(capture, hits.at, &raw);
		symptom.raw = &raw;
	}
	episode_add(*episode, thresholds, &symptoms->past, &symptom);
	return hits.lanes > 0;
}

unsigned symptoms_add(struct symptoms *symptoms, const struct thresholds *thresholds,
		      const struct sample *sample)
{
	bool has_registers = sample->capture->registers;
	unsigned hit_kinds = 0;

	if (sample->seen->missing_value)
		symptoms->holes_until = symptoms->past.samples + HOLE_SAMPLES;
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (kinds[kind].hits && (kinds[kind].grade ? has_registers : !symptoms->pooled))
			hit_kinds |= (unsigned)add_symptom(symptoms, kind, thresholds, sample)
				     << kind;
	if (has_registers) {
		symptoms->past.samples += 1 + sample->capture->skipped;
		symptoms->past.eligible += sample->seen->lanes > 0;
		symptoms->past.ns += sample->capture->weight_ns;
	}
	return hit_kinds;
}

const struct episode *symptoms_episode(const struct symptoms *symptoms, enum finding_kind kind)
{
	const struct episode *episode = symptoms->episodes[kind];

	return episode && episode->open ? episode : NULL;
}

bool symptoms_any(const struct symptoms *symptoms)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (symptoms_episode(symptoms, kind))
			return true;
	return false;
}

enum interest symptoms_interest(const struct symptoms *symptoms, const struct symptoms *pool,
				const struct thresholds *thresholds, uint32_t tid)
{
	enum interest most = INTEREST_NONE;

	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		const struct episode *episode = symptoms_episode(symptoms, kind);
		const struct episode *pooled = symptoms_episode(pool, kind);

		if (!episode || (pooled && pooled->level == kinds[kind].worst))
			continue;

		enum interest interest = episode_interest(episode, thresholds);
		if (interest > most && (interest == INTEREST_ALL || tid == episode->suspect_tid))
			most = interest;
	}
	return most;
}

void symptoms_conclude(struct symptoms *symptoms, const struct thresholds *thresholds,
		       bool unbroken)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (symptoms->episodes[kind])
			episode_conclude(symptoms->episodes[kind], thresholds, &symptoms->past,
					 unbroken);
}

void symptoms_diagnose(struct symptoms *symptoms, enum finding_kind kind,
		       const struct thresholds *thresholds, uint64_t now_ns, struct diagnosis *ret)
{
	struct episode *episode = symptoms->episodes[kind];

	/* Most have none, and a diagnosis is large. */
	ret->level = LEVEL_NONE;
	ret->unobserved = false;
	if (!episode)
		return;
	episode_expire(episode, thresholds, now_ns);
	episode_diagnose(episode, ret);
}

void symptoms_forget(struct symptoms *symptoms, enum finding_kind kind)
{
	free(MOVE(symptoms->episodes[kind]));
}

void symptoms_done(struct symptoms *symptoms)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		symptoms_forget(symptoms, kind);
}
