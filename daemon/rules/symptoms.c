#include "daemon/rules/symptoms.h"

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

	struct symptom symptom; /* The episode fills in the rest, which is large. */

	symptom.sample = sample;
	symptom.hits = hits;
	symptom.time_ns = capture->time_ns;
	symptom.tid = symptoms->pooled ? 0 : capture->task.tid;
	symptom.raw = NULL;
	/* A site needs the process that it was seen in, so a pool has none. */
	if (hits.lanes && !symptoms->pooled) {
		raw_site_from_capture(capture, hits.at, &raw);
		symptom.raw = &raw;
	}
	episode_add(*episode, thresholds, &symptoms->past, &symptom);
	return hits.lanes > 0;
}

static bool can_judge(const struct symptoms *symptoms, const struct rule_family *family,
		      const struct sample *sample)
{
	return family && (family->pools || !symptoms->pooled) &&
	       (sample->capture->registers || !family->needs_registers);
}

unsigned symptoms_add(struct symptoms *symptoms, const struct thresholds *thresholds,
		      const struct sample *sample)
{
	unsigned hit_kinds = 0;

	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (can_judge(symptoms, kinds[kind].family, sample) &&
		    add_symptom(symptoms, kind, thresholds, sample))
			hit_kinds |= 1u << kind;
	if (sample->capture->registers) {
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
		if (interest > most && (interest == INTEREST_ALL || tid == episode->focus_tid))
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
