#include "daemon/rules/process_rules.h"

static void add_symptom(struct process_rules *rules, enum finding_kind kind,
			const struct thresholds *thresholds, const struct capture *capture,
			const struct observation *seen)
{
	struct lane_hits hits = kinds[kind].hits(&(struct sample){ capture, seen });
	struct episode **episode = &rules->episodes[kind];
	bool has_lanes = kinds[kind].has_lanes;
	struct raw_site raw;

	if (!*episode) {
		if (!hits.lanes || !(*episode = calloc(1, sizeof(**episode))))
			return;
		(*episode)->kind = &kinds[kind];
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
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (kinds[kind].hits && (capture->registers || kinds[kind].is_policy))
			add_symptom(rules, kind, thresholds, capture, observation);
	if (!capture->registers)
		return false;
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

void process_rules_diagnose(struct process_rules *rules, enum finding_kind kind,
			    const struct thresholds *thresholds, uint64_t now_ns,
			    struct diagnosis *ret)
{
	ret->level = LEVEL_NONE;
	if (rules->episodes[kind]) {
		episode_expire(rules->episodes[kind], thresholds, now_ns);
		episode_diagnose(rules->episodes[kind], ret);
	}
	if (kinds[kind].diagnose)
		kinds[kind].diagnose(rules, thresholds, ret);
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
