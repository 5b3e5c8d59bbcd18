#include "daemon/rules/process_rules.h"

#include <vecmond/settings.h>

#include <string.h>

/* Clean samples vouch for a process for this long, and a state that was seen holds for longer. */
#define RECENT_NS (60 * NS_PER_S)
#define OBSERVED_NS (600 * NS_PER_S)

/* A verdict takes this many samples for each thread seen. By then 19 threads in 20 have had one. */
#define SAMPLES_PER_THREAD 3

/* Below this share of eligible samples, a burst that skips the others costs far less (gawk-nan). */
#define SELDOM_COMPUTES (1.0 / 10)

/* A burst completes the samples for a verdict once the base rate has given this part of them. */
#define STARTED_FRACTION (1.0 / 5)

/* A process with this share of eligible samples is sampled on until it has min_samples of those,
 * up to this many times min_samples in all. Then a rare NaN can be told to be new
 * (pytorch-empty-row-later). */
#define OFTEN_COMPUTES (1.0 / 3)
#define CLEAN_PAST_EFFORT 2.5

void process_rules_add(struct process_rules *rules, const struct thresholds *thresholds,
		       const struct sample *sample)
{
	const struct capture *capture = sample->capture;
	uint32_t tid = capture->task.tid;

	rules->last_ns = MAX(rules->last_ns, capture->time_ns);
	vector_use_sums_add(&rules->use, capture, sample->seen);
	rules->hit_kinds = symptoms_add(&rules->symptoms, thresholds, sample);
	if (library_use_add(&rules->slow, capture, sample->seen))
		rules->hit_kinds |= 1u << KIND_FALLBACK;
	if (!capture->registers)
		return;

	rules->threads[tid / 64 % ARRAY_LEN(rules->threads)] |= UINT64_C(1) << tid % 64;
	nan_search_add(&rules->search, sample);
	if (sample->seen->has_mode)
		mode_watch_add(&rules->modes, capture, sample->seen);
}

static bool may_have_fallen_back(const struct process_rules *rules,
				 const struct thresholds *thresholds)
{
	return rules->match.exists && rules->match.same_arguments &&
	       fallback_undecided(&rules->match.use, &rules->use, thresholds);
}

/* A search has done its job once the hits that it found have been judged. */
static bool is_searching(const struct process_rules *rules)
{
	const struct episode *found = symptoms_episode(&rules->symptoms, KIND_NAN);

	return rules->search.samples_left > 0 && !(found && found->level > LEVEL_INFO);
}

enum interest process_rules_interest(const struct process_rules *rules, const struct symptoms *pool,
				     const struct thresholds *thresholds, uint32_t tid)
{
	const struct episode *pooled = symptoms_episode(pool, KIND_NAN);

	if ((is_searching(rules) && !(pooled && pooled->level > LEVEL_INFO)) ||
	    may_have_fallen_back(rules, thresholds))
		return INTEREST_ALL;
	return symptoms_interest(&rules->symptoms, pool, thresholds, tid);
}

bool process_rules_seldom_compute(const struct process_rules *rules)
{
	const struct past *past = &rules->symptoms.past;

	return ratio(past->eligible, past->samples) < SELDOM_COMPUTES &&
	       (is_searching(rules) || symptoms_episode(&rules->symptoms, KIND_NAN) ||
		symptoms_episode(&rules->symptoms, KIND_INF));
}

bool process_rules_lack_samples(const struct process_rules *rules,
				const struct thresholds *thresholds)
{
	const struct past *past = &rules->symptoms.past;

	if (past->samples < thresholds->min_samples)
		return ratio(past->samples, thresholds->min_samples) >= STARTED_FRACTION;
	return past->eligible < MAX(thresholds->min_samples, thresholds->onset_clean_samples) &&
	       ratio(past->eligible, past->samples) >= OFTEN_COMPUTES &&
	       ratio(past->samples, thresholds->min_samples) < CLEAN_PAST_EFFORT;
}

bool process_rules_vouch(const struct process_rules *rules, const struct thresholds *thresholds,
			 uint64_t now_ns)
{
	const struct symptoms *symptoms = &rules->symptoms;
	unsigned threads = 0;

	for (size_t i = 0; i < ARRAY_LEN(rules->threads); i++)
		threads += (unsigned)__builtin_popcountll(rules->threads[i]);
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (symptoms->episodes[kind] &&
		    !episode_is_harmless(symptoms->episodes[kind], thresholds))
			return false;
	return symptoms->past.samples >=
		       MAX(thresholds->min_samples, SAMPLES_PER_THREAD * threads) &&
	       (rules->concluded || (now_ns < rules->last_ns + RECENT_NS && !is_searching(rules) &&
				     !may_have_fallen_back(rules, thresholds)));
}

void process_rules_conclude(struct process_rules *rules, const struct thresholds *thresholds,
			    bool unbroken)
{
	rules->concluded = true;
	symptoms_conclude(&rules->symptoms, thresholds, unbroken);
}

/* The exact diagnosis replaces the other, but keeps what that knew of an earlier run. */
static void prefer_exact(const struct kind *exact, struct process_rules *rules,
			 const struct thresholds *thresholds, struct diagnosis *diagnosis)
{
	struct diagnosis found;

	exact->diagnose(rules, thresholds, &found);
	if (found.level == LEVEL_NONE)
		return;
	if (diagnosis->level == LEVEL_WARNING)
		memcpy(found.evidence.before, diagnosis->evidence.before,
		       sizeof(found.evidence.before));
	*diagnosis = found;
}

void process_rules_diagnose(struct process_rules *rules, enum finding_kind kind,
			    const struct thresholds *thresholds, uint64_t now_ns,
			    struct diagnosis *ret)
{
	symptoms_diagnose(&rules->symptoms, kind, thresholds, now_ns, ret);
	if (!kinds[kind].family && now_ns >= rules->last_ns + OBSERVED_NS)
		ret->unobserved = true;
	else if (kinds[kind].diagnose)
		kinds[kind].diagnose(rules, thresholds, ret);
	if (kinds[kind].exact && !ret->unobserved)
		prefer_exact(kinds[kind].exact, rules, thresholds, ret);
}

bool process_rules_has_symptoms(const struct process_rules *rules)
{
	return symptoms_any(&rules->symptoms) || rules->modes.departed;
}
