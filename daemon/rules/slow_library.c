#include "daemon/rules/slow_library.h"

#include <vecmond/inspect.h>
#include <vecmond/libraries.h>
#include <vecmond/settings.h>
#include <vecmond/text.h>

#include <math.h>

/* A short spell may be a set-up before other work, however many samples a burst took of it. Once
 * the process has ended, its share is final. */
#define RUNNING_NS (10 * NS_PER_S)
#define ENDED_NS NS_PER_S

static bool in_kernel(const struct library_use *use, const struct code_location *location)
{
	return location->address >= use->kernel_start && location->address < use->kernel_end;
}

bool library_use_add(struct library_use *use, const struct capture *capture,
		     const struct observation *observation)
{
	use->first_ns = use->first_ns ?: capture->time_ns;
	if (!use->library || !in_kernel(use, &capture->location))
		return false;
	use->last_ns = capture->time_ns;
	if (observation->class <= CLASS_FP_DIV && !in_kernel(use, &use->raw.location))
		raw_site_from_capture(capture, observation->at, &use->raw);
	return true;
}

static bool holds(const struct library_use *use, bool ended, double threshold)
{
	if (!use->library)
		return false;

	double share = (double)use->hit_ns / (double)use->ns;
	if (use->raised)
		return share >= threshold / 2;
	return use->hit_ns >= (ended ? ENDED_NS : RUNNING_NS) &&
	       share - 2 * sqrt(share * (1 - share) / (double)use->samples) >= threshold;
}

void slow_library_diagnose(struct library_use *use, bool ended, const struct thresholds *thresholds,
			   struct diagnosis *ret)
{
	use->raised = holds(use, ended, thresholds->fallback_share);
	if (!use->raised)
		return;

	const struct diagnosis compared = *ret;
	*ret = (struct diagnosis){
		.level = LEVEL_WARNING,
		.first_ns = use->first_ns,
		.last_ns = MAX(use->first_ns, use->last_ns),
		.evidence = { .rule = RULE_SLOW_LIBRARY,
			      .samples = use->samples,
			      .eligible = use->samples,
			      .hits = use->hits,
			      .time_share = (double)use->hit_ns / (double)use->ns },
		.raw = in_kernel(use, &use->raw.location) ? &use->raw : NULL,
	};
	TEXT_COPY(ret->evidence.after, use->library->title);
	if (compared.level == LEVEL_WARNING)
		TEXT_COPY(ret->evidence.before, compared.evidence.before);
}

void word_slow_library(struct finding *finding)
{
	const struct library *library = library_called(finding->evidence.after);

	TEXT_FORMAT(finding->summary,
		    "spends %.0f%% of its time in %s, far below what this CPU can do",
		    100 * finding->evidence.time_share, finding->evidence.after);
	if (library)
		TEXT_COPY(finding->advice, library->advice);
}
