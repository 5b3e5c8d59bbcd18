/* Judges what is no fault in itself, but may be forbidden.
 *
 * A program runs 512-bit instructions. After three samples in them that is info, or a warning where
 * the settings forbid them. There is nothing to prove, so no more samples are asked for. */
#include "daemon/rules/episode.h"

#include <vecmond/settings.h>

static void count(struct episode *episode, struct symptom *symptom)
{
	(void)episode;
	symptom->tally = (struct tally){ .samples = 1 + symptom->sample->capture->skipped,
					 .eligible = 1,
					 .hits = symptom->hits.lanes > 0 };
	symptom->clean = !symptom->hits.lanes;
}

static void add(struct episode *episode, const struct thresholds *thresholds,
		const struct symptom *symptom)
{
	struct ruling allowed = { LEVEL_INFO, RULE_PRESENT, &episode->total, 0 };
	struct ruling forbidden = { LEVEL_WARNING, RULE_FORBIDDEN, &episode->total, 0 };

	if (episode->total.hits >= PRESENT_HITS)
		episode_adopt(episode, thresholds->forbid_avx512 ? forbidden : allowed,
			      symptom->time_ns);
}

const struct rule_family policy_rules = { .count = count, .add = add };
