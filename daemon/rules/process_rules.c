#include "daemon/rules/process_rules.h"

#include <vecmond/settings.h>

/* Clean samples vouch for a process for this long, and a state that was seen holds for longer. */
#define RECENT_NS (60 * NS_PER_S)
#define OBSERVED_NS (600 * NS_PER_S)

/* With this many samples for each thread that was seen, one in twenty is still unseen. */
#define SAMPLES_PER_THREAD 3

/* A search finds arithmetic that fills 0.05% of the time, 19 times in 20. */
#define SEARCH_SAMPLES 6000
#define SEARCH_NUMBERS 5
#define SEARCH_PAUSE_NS (1800 * NS_PER_S)

static void search_add(struct search *search, const struct sample *sample)
{
	const struct observation *seen = sample->seen;

	search->samples_since_number = seen->finite ? 0 : search->samples_since_number + 1;
	if (search->samples_left > 0) {
		search->numbers_wanted -= seen->finite;
		search->samples_left -= search->numbers_wanted ? MIN(1u + sample->capture->skipped,
								     search->samples_left)
							       : search->samples_left;
	} else if (seen->resting_nan && search->samples_since_number >= SEARCH_NUMBERS &&
		   sample->capture->time_ns >= search->allowed_ns) {
		search->samples_left = SEARCH_SAMPLES;
		search->numbers_wanted = SEARCH_NUMBERS;
		search->allowed_ns = sample->capture->time_ns + SEARCH_PAUSE_NS;
	}
}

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
	search_add(&rules->search, sample);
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

	return 10 * past->eligible < past->samples &&
	       (is_searching(rules) || symptoms_episode(&rules->symptoms, KIND_NAN) ||
		symptoms_episode(&rules->symptoms, KIND_INF));
}

bool process_rules_lack_samples(const struct process_rules *rules,
				const struct thresholds *thresholds)
{
	const struct past *past = &rules->symptoms.past;

	if (past->samples < thresholds->min_samples)
		return past->samples >= thresholds->min_samples / 5;
	return past->eligible < thresholds->onset_clean_samples &&
	       3 * past->eligible >= past->samples &&
	       2 * past->samples < 5 * (uint64_t)thresholds->min_samples;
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

void process_rules_diagnose(struct process_rules *rules, enum finding_kind kind,
			    const struct thresholds *thresholds, uint64_t now_ns,
			    struct diagnosis *ret)
{
	symptoms_diagnose(&rules->symptoms, kind, thresholds, now_ns, ret);
	if (!kinds[kind].hits && now_ns >= rules->last_ns + OBSERVED_NS)
		ret->unobserved = true;
	else if (kinds[kind].diagnose)
		kinds[kind].diagnose(rules, thresholds, ret);
}

bool process_rules_has_symptoms(const struct process_rules *rules)
{
	return symptoms_any(&rules->symptoms) || rules->modes.departed;
}
