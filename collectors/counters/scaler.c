#include "collectors/counters/scaler.h"

#include <errno.h>

int scaler_step(struct scaler *scaler, struct reading now, uint64_t span_ns, struct step *ret)
{
	struct reading last = scaler->last;

	if (now.enabled_ns <= last.enabled_ns || now.running_ns < last.running_ns ||
	    now.value < last.value)
		return -ESTALE;

	struct step step = { .enabled_ns = now.enabled_ns - last.enabled_ns };
	step.running_ns = MIN(now.running_ns - last.running_ns, step.enabled_ns);
	scaler->coverage = step_coverage(&step);
	step.enabled_ns = MAX(step.enabled_ns, span_ns);

	double covered_ns = (double)scaler->gap_ns + (double)step.enabled_ns;
	scaler->last = now;
	scaler->gap_ns = 0;
	if (step.running_ns > 0) {
		step.raw = (double)(now.value - last.value);
		scaler->rate = step.raw / (double)step.running_ns;
		step.value = step.raw * (covered_ns / (double)step.running_ns);
	} else if (covered_ns <= SCALER_GAP_MAX_NS) {
		scaler->gap_ns = (uint64_t)covered_ns;
	}
	*ret = step;
	return 0;
}

struct step scaler_rest(struct scaler *scaler, uint64_t elapsed_ns)
{
	struct step step = { .enabled_ns = elapsed_ns };

	if (scaler->coverage > 0)
		step.value = scaler->rate * (double)elapsed_ns;
	else
		scaler->gap_ns += elapsed_ns;
	return step;
}

double step_coverage(const struct step *step)
{
	return step->enabled_ns ? (double)step->running_ns / (double)step->enabled_ns : 0;
}
