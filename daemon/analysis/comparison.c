#include "daemon/analysis/comparison.h"

#include "daemon/os/log.h"

/* A baseline is renewed each time the samples have grown by an eighth, and at least this often. */
#define LEARN_PAUSE_SAMPLES 1000
/* Even a loss that is only half as deep as a fallback must not become the new baseline. */
#define PARTIAL_LOSS 0.5

void comparison_begin(struct process *process, const struct baselines *learnt,
		      const struct baselines *saved_run)
{
	struct baseline_match *match = &process->rules.match;

	if (saved_run) {
		process->key.uid = UID_UNKNOWN;
		process->key.workload[0] = '\0';
	}
	if (process->has_key)
		*match = baselines_find(saved_run ?: learnt, &process->key);
	if (match->exists)
		log_debug("Comparing %s (pid %u) with an earlier run", process->owner.command,
			  process->owner.pid);
	match->looked_up = true;
	match->use.is_same_work = saved_run && match->same_arguments;
	match->same_arguments |= saved_run != NULL;
}

void comparison_learn(struct process *process, struct baselines *baselines, bool learn_all,
		      uint64_t now_s)
{
	const struct process_rules *rules = &process->rules;
	const struct thresholds *thresholds = process->thresholds;
	uint64_t samples = rules->use.samples;

	if (!process->has_key || samples < thresholds->min_samples ||
	    (samples < process->learn_at && process->life < LIFE_CONCLUDED))
		return;
	process->learn_at = samples + MIN(samples / 8 + 1, LEARN_PAUSE_SAMPLES);

	struct baseline baseline = { .key = process->key,
				     .use = vector_use_take(&rules->use, thresholds),
				     .confirmed_s = now_s };
	bool has_lost = rules->match.exists && rules->match.same_arguments &&
			vector_use_lost_feature(&rules->match.use, &rules->use, thresholds,
						PARTIAL_LOSS) != FEATURE_COUNT;

	if (learn_all || (!has_lost && vector_use_has_feature(&baseline.use, thresholds)))
		baselines_put(baselines, &baseline);
}
