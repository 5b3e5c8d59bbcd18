#include "daemon/rules/process_rules.h"
#include "daemon/rules/wording.h"

#include <vecmond/settings.h>

/* Subnormals are worth a note from this share on. Without a penalty they cause no stall, and so
 * get few samples even in a loop that is full of them. */
#define DENORMAL_PRESENT 0.01

static struct lane_hits nan_hits(const struct sample *sample)
{
	return sample->seen->nan;
}

static struct lane_hits inf_hits(const struct sample *sample)
{
	return sample->seen->inf;
}

static struct lane_hits denormal_hits(const struct sample *sample)
{
	return sample->seen->denormal;
}

static struct lane_hits dirty_upper_hits(const struct sample *sample)
{
	return (struct lane_hits){ .lanes = sample->seen->dirty_upper,
				   .at = sample->seen->dirty_at };
}

static struct lane_hits avx512_hits(const struct sample *sample)
{
	return (struct lane_hits){ .lanes = sample->capture->isa != ISA_ARM64 &&
					    sample->seen->width == WIDTH_512 &&
					    sample->seen->class != CLASS_MATRIX,
				   .at = sample->seen->at };
}

static enum level grade_nan(const struct tally *t, const struct thresholds *limits, enum bar bar)
{
	return tally_saturated(t, limits, bar) ? LEVEL_CRITICAL : LEVEL_NONE;
}

/* Inf is a usual mask or distance. The flag shows that this one was computed. */
static enum level grade_inf(const struct tally *t, const struct thresholds *limits, enum bar bar)
{
	return tally_saturated(t, limits, bar) && t->overflowed * 2 >= t->samples ? LEVEL_WARNING
										  : LEVEL_NONE;
}

static enum level grade_denormal(const struct tally *t, const struct thresholds *limits,
				 enum bar bar)
{
	if (tally_takes_share(t, limits->denormal_critical, bar))
		return LEVEL_CRITICAL;
	if (tally_takes_share(t, limits->denormal_warning, bar))
		return LEVEL_WARNING;
	return tally_takes_share(t, DENORMAL_PRESENT, bar) ? LEVEL_INFO : LEVEL_NONE;
}

static enum level grade_dirty_upper(const struct tally *t, const struct thresholds *limits,
				    enum bar bar)
{
	return tally_takes_share(t, limits->dirty_upper_warning, bar) ? LEVEL_WARNING : LEVEL_NONE;
}

static void diagnose_mode(struct process_rules *rules, const struct thresholds *limits,
			  struct diagnosis *ret)
{
	mode_watch_diagnose(&rules->modes, limits, ret);
}

static void diagnose_fallback(struct process_rules *rules, const struct thresholds *limits,
			      struct diagnosis *ret)
{
	if (rules->match.exists)
		fallback_diagnose(&rules->match.use, rules->match.same_arguments,
				  rules->has_fallen_back, &rules->use, limits, ret);
	rules->has_fallen_back = ret->level != LEVEL_NONE;
}

/* AVX-512 is news unless the program has used it before. */
static void diagnose_avx512(struct process_rules *rules, const struct thresholds *limits,
			    struct diagnosis *ret)
{
	if (!limits->forbid_avx512 &&
	    (!rules->match.looked_up || rules->match.use.shares[FEATURE_512] > 0))
		ret->level = LEVEL_NONE;
}

static double denormal_penalty(const struct penalties *penalties)
{
	return penalties->denormal;
}

static double dirty_upper_penalty(const struct penalties *penalties)
{
	return penalties->dirty_upper;
}

const struct kind kinds[KIND_COUNT] = {
	[KIND_NAN] = { word_nan, nan_hits, grade_nan, .has_lanes = true, .is_value = true },
	[KIND_INF] = { word_inf, inf_hits, grade_inf, .has_lanes = true, .is_value = true,
		       .is_mask = true },
	[KIND_DENORMAL] = { word_denormal, denormal_hits, grade_denormal,
			    .penalty = denormal_penalty, .has_lanes = true },
	[KIND_DIRTY_UPPER] = { word_dirty_upper, dirty_upper_hits, grade_dirty_upper,
			       .penalty = dirty_upper_penalty, .place = PLACE_AFTER_WIDE_CODE },
	[KIND_FP_MODE] = { word_mode, .diagnose = diagnose_mode, .place = PLACE_MODE },
	[KIND_FALLBACK] = { word_fallback, .diagnose = diagnose_fallback, .compares_runs = true },
	[KIND_AVX512] = { word_avx512, avx512_hits, .diagnose = diagnose_avx512,
			  .is_policy = true },
};
