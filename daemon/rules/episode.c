#include "daemon/rules/episode.h"

#include <vecmond/settings.h>

/* A symptom that comes and goes is held for this many times its longest gap, up to a limit, so that
 * its finding does not flap. */
#define HOLD_GAPS 3
#define HOLD_MAX_NS (600 * NS_PER_S)

/* A level is lowered, or a rare symptom taken for gone, after this many holds. */
#define PATIENT_HOLDS 2

#define FOCUS_QUIET_NS (5 * NS_PER_S)
#define RUN_COVERED_MIN (1.0 / 4)

/* A symptom has gone once the samples since its last hit should have had this many more.
 * It takes more if they have shown no clean work either. */
#define MISSED_HITS 5
#define MISSED_HITS_UNSEEN 15

static uint64_t hold_ns(const struct episode *episode, const struct thresholds *thresholds)
{
	return MAX(thresholds->resolve_after_ns,
		   MIN(HOLD_GAPS * episode->memory.longest_gap_ns, HOLD_MAX_NS));
}

void episode_adopt(struct episode *episode, struct ruling ruling, uint64_t now_ns)
{
	episode->level = ruling.level;
	episode->rule = ruling.rule;
	episode->basis_tid = ruling.tid;
	episode->supported_ns = now_ns;
	if (ruling.basis)
		episode->basis = *ruling.basis;
}

void episode_review(struct episode *episode, const struct thresholds *thresholds,
		    struct ruling ruling, enum level sustained, uint64_t now_ns)
{
	/* A first note waits for a test that is under way, so that a fault is announced once. */
	if (episode->level == LEVEL_NONE && ruling.level == LEVEL_INFO &&
	    episode_interest(episode, thresholds) != INTEREST_NONE)
		return;

	if (ruling.level < episode->level && sustained >= episode->level)
		episode->supported_ns = now_ns;
	else if (ruling.level >= episode->level ||
		 now_ns >= episode->supported_ns + PATIENT_HOLDS * hold_ns(episode, thresholds))
		episode_adopt(episode, ruling, now_ns);
}

bool episode_move_focus(struct episode *episode, const struct symptom *hit, bool looks_sick)
{
	bool is_other = hit->tid != episode->focus_tid;

	if (is_other && episode->focus_tid != 0 && looks_sick &&
	    hit->time_ns < episode->focus_hit_ns + FOCUS_QUIET_NS)
		return false;
	episode->focus_tid = hit->tid;
	episode->focus_hit_ns = hit->time_ns;
	return is_other;
}

bool episode_covers_run(const struct episode *episode, const struct past *past)
{
	return ratio(episode->total.samples, past->samples) >= RUN_COVERED_MIN;
}

static void add_hit(struct episode *episode, const struct past *past, const struct symptom *symptom)
{
	struct episode_memory *memory = &episode->memory;
	uint64_t now_ns = symptom->time_ns;

	if (!episode->open || episode->level > LEVEL_INFO)
		memory->clean = 0;
	if (!episode->open) {
		episode->open = true;
		episode->first_hit_ns = now_ns;
		episode->before = *past;
	}
	/* Samples from different CPUs arrive slightly out of order. */
	if (memory->last_hit_ns && now_ns > memory->last_hit_ns &&
	    now_ns - memory->last_hit_ns < HOLD_MAX_NS)
		memory->longest_gap_ns = MAX(memory->longest_gap_ns, now_ns - memory->last_hit_ns);
	memory->last_hit_ns = MAX(memory->last_hit_ns, now_ns);
	episode->element = symptom->hits.element;
	if (symptom->raw)
		blame_add(&episode->blame, symptom->raw);
}

void episode_add(struct episode *episode, const struct thresholds *thresholds,
		 const struct past *past, struct symptom *symptom)
{
	const struct rule_family *family = episode->kind->family;

	family->count(episode, symptom);
	if (symptom->tally.hits)
		add_hit(episode, past, symptom);
	episode->memory.clean += symptom->clean;
	if (!episode->open)
		return;

	episode->concluded = false;
	episode->last_sample_ns = MAX(episode->last_sample_ns, symptom->time_ns);
	episode->samples_since_hit =
		symptom->tally.hits ? 0 : episode->samples_since_hit + symptom->tally.samples;
	tally_add(&episode->total, &symptom->tally);
	family->add(episode, thresholds, symptom);
}

enum interest episode_interest(const struct episode *episode, const struct thresholds *thresholds)
{
	if (!episode->open || episode->concluded || !episode->kind->family->interest)
		return INTEREST_NONE;
	return episode->kind->family->interest(episode, thresholds);
}

bool episode_is_harmless(const struct episode *episode, const struct thresholds *thresholds)
{
	if (!episode->open)
		return episode->memory.clean >= CLEAN_SAMPLES;
	return !episode->kind->family->is_harmless ||
	       episode->kind->family->is_harmless(episode, thresholds);
}

bool episode_resembles(const struct episode *episode, const struct episode *pooled)
{
	return pooled->level <= LEVEL_INFO || episode->kind->family->resembles(episode, pooled);
}

static bool has_gone(const struct episode *episode, uint64_t now_ns)
{
	const struct tally *total = &episode->total;
	uint64_t since = episode->samples_since_hit;
	double expected_hits = (double)since * ratio(total->hits, total->samples - since);

	return expected_hits >=
		       (episode->memory.clean < CLEAN_SAMPLES ? MISSED_HITS_UNSEEN : MISSED_HITS) ||
	       now_ns >= episode->memory.last_hit_ns + PATIENT_HOLDS * HOLD_MAX_NS;
}

void episode_expire(struct episode *episode, const struct thresholds *thresholds, uint64_t now_ns)
{
	struct episode_memory memory = episode->memory;
	uint64_t hold = hold_ns(episode, thresholds);

	if (!episode->open || now_ns < memory.last_hit_ns + hold ||
	    (now_ns < episode->last_sample_ns + hold && !has_gone(episode, now_ns)))
		return;

	memory.unobserved = memory.clean < CLEAN_SAMPLES || !has_gone(episode, now_ns);
	if (episode->kind->family->close)
		episode->kind->family->close(episode);

	union family_state state = episode->state;
	*episode = (struct episode){ .kind = episode->kind, .memory = memory, .state = state };
}

void episode_conclude(struct episode *episode, const struct thresholds *thresholds,
		      const struct past *past, bool unbroken)
{
	episode->concluded = true;
	if (!episode->open || past->samples < thresholds->min_samples ||
	    !episode->kind->family->conclude)
		return;

	struct ruling ruling = episode->kind->family->conclude(episode, thresholds, past, unbroken);
	if (ruling.level > episode->level)
		episode_adopt(episode, ruling, episode->memory.last_hit_ns);
}

void episode_diagnose(const struct episode *episode, struct diagnosis *ret)
{
	const struct tally *basis = &episode->basis;

	*ret = (struct diagnosis){ .level = episode->level,
				   .unobserved = !episode->open && episode->memory.unobserved };
	if (episode->level == LEVEL_NONE)
		return;

	ret->first_ns = episode->first_hit_ns;
	ret->last_ns = episode->memory.last_hit_ns;
	ret->raw = blame_worst(&episode->blame, episode->basis_tid);
	ret->evidence = (struct evidence){
		.samples = basis->samples,
		.eligible = basis->eligible,
		.hits = basis->hits,
		.lane_share = ratio(basis->hit_lanes, basis->lanes),
		.time_share = ratio(basis->hits, basis->samples),
		.element = episode->element,
	};
	evidence_set_rule(&ret->evidence, episode->rule);
	if (episode->kind->family->diagnose)
		episode->kind->family->diagnose(episode, ret);
}
