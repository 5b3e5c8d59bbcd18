#include "daemon/rules/process_rules.h"
#include "daemon/rules/wording.h"

#include <vecmond/settings.h>

/* Subnormals are worth a note from this share on. Without a penalty they cause no stall, and so
 * get few samples even in a loop that is full of them. */
#define DENORMAL_PRESENT 0.01

/* NaNs that last are a warning from this fraction of saturated_lanes on (fortran-a-third-unstable).
 */
#define NAN_WARNING_FRACTION (1.0 / 4)

/* One bad row in a batch is a few lanes in a hundred (pytorch-empty-row-later). Infinities have
 * more good uses, so an onset of them must be far larger. */
#define NAN_ONSET_LANES 0.005
#define INF_ONSET_LANES 0.15

/* A test for NaN is there for NaNs alone, so a few are enough (numpy-stored-ratios). Programs
 * compare for many other reasons than infinities (numpy-overflowed). */
#define NAN_TESTED_MIN (1.0 / 64)
#define INF_COMPARED_MIN (1.0 / 8)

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

static bool is_saturated(const struct tally *t, const struct thresholds *limits, enum bar bar)
{
	return tally_fills_eligible(t, limits->saturated_samples, bar) &&
	       tally_fills_lanes(t, limits->saturated_lanes, bar);
}

/* No share of missing values is a fault. Only a takeover is, which has its own test. */
static enum level grade_nan(const struct tally *t, const struct thresholds *limits, enum bar bar)
{
	if (nan_nature(t) != NATURE_COMPUTED)
		return LEVEL_NONE;
	if (is_saturated(t, limits, bar))
		return LEVEL_CRITICAL;
	return tally_fills_lanes(t, limits->saturated_lanes * NAN_WARNING_FRACTION, bar)
		       ? LEVEL_WARNING
		       : LEVEL_NONE;
}

static enum level grade_inf(const struct tally *t, const struct thresholds *limits, enum bar bar)
{
	return inf_nature(t) == NATURE_OVERFLOW && is_saturated(t, limits, bar) ? LEVEL_WARNING
										: LEVEL_NONE;
}

static enum level grade_denormal(const struct tally *t, const struct thresholds *limits,
				 enum bar bar)
{
	if (tally_fills_time(t, limits->denormal_critical, bar))
		return LEVEL_CRITICAL;
	if (tally_fills_time(t, limits->denormal_warning, bar))
		return LEVEL_WARNING;
	return tally_fills_time(t, DENORMAL_PRESENT, bar) ? LEVEL_INFO : LEVEL_NONE;
}

static enum level grade_dirty_upper(const struct tally *t, const struct thresholds *limits,
				    enum bar bar)
{
	return tally_fills_time(t, limits->dirty_upper_warning, bar) ? LEVEL_WARNING : LEVEL_NONE;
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

static void diagnose_slow_library(struct process_rules *rules, const struct thresholds *limits,
				  struct diagnosis *ret)
{
	*ret = slow_library_diagnose(&rules->slow, rules->concluded, limits);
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

static const struct kind slow_library = { .word = word_slow_library,
					  .diagnose = diagnose_slow_library };

const struct kind kinds[KIND_COUNT] = {
	[KIND_NAN] = { .word = word_nan,
		       .family = &value_rules,
		       .hits = nan_hits,
		       .has_lanes = true,
		       .grade = grade_nan,
		       .worst = LEVEL_CRITICAL,
		       .nature = nan_nature,
		       .onset_lanes = NAN_ONSET_LANES,
		       .handled_min = NAN_TESTED_MIN },
	[KIND_INF] = { .word = word_inf,
		       .family = &value_rules,
		       .hits = inf_hits,
		       .has_lanes = true,
		       .grade = grade_inf,
		       .worst = LEVEL_WARNING,
		       .nature = inf_nature,
		       .onset_lanes = INF_ONSET_LANES,
		       .handled_min = INF_COMPARED_MIN },
	[KIND_DENORMAL] = { .word = word_denormal,
			    .family = &time_rules,
			    .hits = denormal_hits,
			    .has_lanes = true,
			    .grade = grade_denormal,
			    .worst = LEVEL_CRITICAL,
			    .penalty = denormal_penalty },
	[KIND_DIRTY_UPPER] = { .word = word_dirty_upper,
			       .cause = CAUSE_WIDE_CODE,
			       .family = &time_rules,
			       .hits = dirty_upper_hits,
			       .grade = grade_dirty_upper,
			       .worst = LEVEL_WARNING,
			       .penalty = dirty_upper_penalty },
	[KIND_FP_MODE] = { .word = word_mode,
			   .cause = CAUSE_MODE_SETTER,
			   .diagnose = diagnose_mode },
	[KIND_FALLBACK] = { .word = word_fallback,
			    .diagnose = diagnose_fallback,
			    .compares_runs = true,
			    .exact = &slow_library },
	[KIND_AVX512] = { .word = word_avx512,
			  .family = &policy_rules,
			  .hits = avx512_hits,
			  .diagnose = diagnose_avx512 },
};

const struct kind *kind_of(const struct finding *finding)
{
	bool is_slow_library = evidence_rule(&finding->evidence) == RULE_SLOW_LIBRARY;

	return is_slow_library ? &slow_library : &kinds[finding->kind];
}
