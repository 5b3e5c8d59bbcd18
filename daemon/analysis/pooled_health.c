#include "daemon/analysis/pooled_health.h"

#include <math.h>

/* As long as clean samples vouch for one process. */
#define SAMPLES_MEMORY_NS (60 * NS_PER_S)

/* Whether nothing but a lack of samples could keep it from being healthy. */
static bool is_clean(const struct process *process, uint64_t now_ns)
{
	struct thresholds any_samples = *process->thresholds;

	any_samples.min_samples = 0;
	return !process_is_faulty(process) && process->rules.symptoms.past.samples > 0 &&
	       now_ns < process->last_ns + SAMPLES_MEMORY_NS &&
	       (!process_rules_has_symptoms(&process->rules) ||
		process_rules_vouch(&process->rules, &any_samples, now_ns));
}

static void add(struct pooled_health *pool, const struct process *process)
{
	pool->samples +=
		(double)MIN(process->rules.symptoms.past.samples, process->thresholds->min_samples);
	pool->busy_ns += process->load.busy_ns;
}

void pooled_health_take(struct pooled_health *pool, const struct process *process)
{
	if (is_clean(process, process->last_ns))
		add(pool, process);
}

void pooled_health_fade(struct pooled_health *pool, uint64_t elapsed_ns)
{
	pool->samples *= exp(-(double)elapsed_ns / (double)SAMPLES_MEMORY_NS);
	pool->busy_ns *= exp(-(double)elapsed_ns / LOAD_MEMORY_NS);
}

double pooled_health_cpus(const struct pooled_health *pool, const struct process_table *processes,
			  unsigned min_samples, uint64_t now_ns)
{
	struct pooled_health sum = *pool;
	const struct process *process;

	TAILQ_FOREACH(process, &processes->by_age, by_age) {
		bool is_brief =
			process->rules.symptoms.past.samples < process->thresholds->min_samples;

		if (process->life < LIFE_CONCLUDED && (is_brief || process_has_ended(process)) &&
		    is_clean(process, now_ns))
			add(&sum, process);
	}
	return sum.samples >= min_samples && processes->load_span_ns > 0
		       ? sum.busy_ns / processes->load_span_ns
		       : 0;
}
