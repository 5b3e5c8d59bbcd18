#include "daemon/rules/episode.h"

#include <vecmond/settings.h>

/* A process shares its program's finding from this fraction of the program's share on. */
#define RESEMBLANCE_MIN (1.0 / 4)

static void count(struct episode *episode, struct symptom *symptom)
{
	uint16_t lanes = episode->kind->has_lanes ? symptom->sample->seen->lanes : 0;

	symptom->tally = (struct tally){ .samples = 1 + symptom->sample->capture->skipped,
					 .eligible = !episode->kind->has_lanes || lanes > 0,
					 .hits = symptom->hits.lanes > 0,
					 .lanes = lanes,
					 .hit_lanes = MIN(symptom->hits.lanes, lanes) };
	symptom->clean = !symptom->hits.lanes;
}

static struct ruling ruling_of(enum level level, const struct tally *basis, uint32_t tid)
{
	return (struct ruling){ level, level == LEVEL_INFO ? RULE_PRESENT : RULE_SHARE, basis,
				tid };
}

static void review(struct episode *episode, const struct thresholds *thresholds, uint64_t now_ns)
{
	const struct threshold_test *all = &episode->state.time.all;
	const struct threshold_test *thread = &episode->state.time.thread;
	const struct kind *kind = episode->kind;
	struct ruling ruling =
		graver(ruling_of(threshold_test_proven(all, kind, thresholds), &all->streak, 0),
		       ruling_of(threshold_test_proven(thread, kind, thresholds), &thread->streak,
				 episode->focus_tid));

	episode_review(episode, thresholds, ruling,
		       MAX(threshold_test_sustained(all, kind, thresholds),
			   threshold_test_sustained(thread, kind, thresholds)),
		       now_ns);
}

static bool focus_looks_sick(const struct episode *episode, const struct thresholds *thresholds)
{
	const struct threshold_test *thread = &episode->state.time.thread;

	return threshold_test_sustained(thread, episode->kind, thresholds) > LEVEL_INFO ||
	       threshold_test_promising(thread, episode->kind, thresholds, LEVEL_NONE);
}

static void add(struct episode *episode, const struct thresholds *thresholds,
		const struct symptom *symptom)
{
	struct time_state *state = &episode->state.time;
	const struct kind *kind = episode->kind;

	if (symptom->tally.hits &&
	    episode_move_focus(episode, symptom, focus_looks_sick(episode, thresholds)))
		state->thread = (struct threshold_test){ 0 };

	bool has_news = threshold_test_add(&state->all, kind, thresholds, symptom);
	if (symptom->tid && symptom->tid == episode->focus_tid)
		has_news |= threshold_test_add(&state->thread, kind, thresholds, symptom);
	has_news |= symptom->tally.hits && episode->level < kind->worst;
	if (has_news && episode->total.samples >= thresholds->min_samples)
		review(episode, thresholds, symptom->time_ns);
}

static enum interest interest(const struct episode *episode, const struct thresholds *thresholds)
{
	const struct time_state *state = &episode->state.time;

	if (threshold_test_promising(&state->all, episode->kind, thresholds, episode->level))
		return INTEREST_ALL;
	if (threshold_test_promising(&state->thread, episode->kind, thresholds, episode->level))
		return INTEREST_THREAD;
	return INTEREST_NONE;
}

static struct ruling conclude(const struct episode *episode, const struct thresholds *thresholds,
			      const struct past *past, bool unbroken)
{
	enum level level = tally_proven(&episode->total, episode->kind, thresholds);

	(void)unbroken;
	return ruling_of(episode_covers_run(episode, past) ? level : LEVEL_NONE, &episode->total,
			 0);
}

/* Once there is a level, the finding speaks for it. Only a test that is under way is a doubt. */
static bool is_harmless(const struct episode *episode, const struct thresholds *thresholds)
{
	return episode->level != LEVEL_NONE || episode->total.hits <= 1 ||
	       episode_interest(episode, thresholds) == INTEREST_NONE;
}

static bool resembles(const struct episode *episode, const struct episode *pooled)
{
	return ratio(episode->total.hits, episode->total.samples) >=
	       RESEMBLANCE_MIN * ratio(pooled->basis.hits, pooled->basis.samples);
}

static void close_episode(struct episode *episode)
{
	episode->state.time = (struct time_state){ 0 };
}

const struct rule_family time_rules = {
	.needs_registers = true,
	.pools = true,
	.count = count,
	.add = add,
	.interest = interest,
	.conclude = conclude,
	.is_harmless = is_harmless,
	.resembles = resembles,
	.close = close_episode,
};
