#include "daemon/rules/slow_library.h"

#include <vecmond/inspect.h>
#include <vecmond/libraries.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <math.h>

/* A short spell may be a set-up before other work, however many samples a burst took of it. Once
 * the process has ended, its share is final. */
#define SPELL_NS (10 * NS_PER_S)
#define ENDED_NS NS_PER_S

/* A spell lasts until the recent share has fallen to this part of the threshold. */
#define CLEARING_RATIO 0.5

static bool in_kernel(const struct library_use *use, const struct code_location *location)
{
	return location->address >= use->time.kernel_start &&
	       location->address < use->time.kernel_end;
}

bool library_use_add(struct library_use *use, const struct capture *capture,
		     const struct observation *observation)
{
	use->first_ns = use->first_ns ?: capture->time_ns;
	if (!use->time.library || !in_kernel(use, &capture->location))
		return false;
	use->last_ns = capture->time_ns;
	if (observation->class <= CLASS_FP_DIV && !in_kernel(use, &use->raw.location))
		raw_site_from_capture(capture, observation->at, &use->raw);
	return true;
}

/* Whether the share is clearly above the threshold, and not just by chance. */
static bool is_proven(struct sampled_share seen, double threshold)
{
	return seen.share -
		       PROVEN_ERRORS * sqrt(MAX(seen.share * (1 - seen.share), 0) / seen.samples) >=
	       threshold;
}

static void follow_spell(struct library_use *use, double threshold)
{
	const struct library_time *time = &use->time;
	uint64_t spell_ns = time->ns - MIN(use->earlier_ns, time->ns);

	if (!time->library || time->recent.share < CLEARING_RATIO * threshold) {
		use->has_recovered |= use->raised;
		use->raised = false;
		use->earlier_ns = time->ns;
	} else if (!use->raised && spell_ns >= SPELL_NS && is_proven(time->recent, threshold)) {
		use->raised = true;
		use->first_ns = MAX(use->first_ns, use->last_ns - MIN(spell_ns, use->last_ns));
	}
}

/* The share that proves the fault, or NULL. */
static const struct sampled_share *proof(struct library_use *use, bool ended, double threshold)
{
	follow_spell(use, threshold);
	if (ended && !use->has_recovered && use->time.ns >= ENDED_NS &&
	    is_proven(use->time.life, threshold))
		return &use->time.life;
	return use->raised ? &use->time.recent : NULL;
}

struct diagnosis slow_library_diagnose(struct library_use *use, bool ended,
				       const struct thresholds *thresholds)
{
	const struct sampled_share *seen = proof(use, ended, thresholds->fallback_share);
	if (!seen)
		return (struct diagnosis){ .level = LEVEL_NONE };

	struct diagnosis diagnosis = {
		.level = LEVEL_WARNING,
		.has_hits = true,
		.first_ns = use->first_ns,
		.last_ns = MAX(use->first_ns, use->last_ns),
		.evidence = { .samples = (uint64_t)llround(seen->samples),
			      .eligible = (uint64_t)llround(seen->samples),
			      .hits = (uint64_t)llround(seen->share * seen->samples),
			      .time_share = seen->share },
		.raw = in_kernel(use, &use->raw.location) ? &use->raw : NULL,
		.advice = use->time.library->advice,
	};
	evidence_set_rule(&diagnosis.evidence, RULE_SLOW_LIBRARY);
	TEXT_COPY(diagnosis.evidence.after, use->time.library->title);
	return diagnosis;
}

void word_slow_library(struct finding *finding)
{
	TEXT_FORMAT(finding->summary,
		    "spends %.0f%% of its time in %s, far below what this CPU can do",
		    100 * finding->evidence.time_share, finding->evidence.after);
}
