#include "daemon/estimates/cpu_visits.h"

#include <vecmond/array.h>
#include <vecmond/survey.h>

void sampled_work_add(struct sampled_work *sum, const struct sampled_work *term)
{
	sum->seconds += term->seconds;
	sum->float_seconds += term->float_seconds;
	sum->float_samples += term->float_samples;
	sum->lane_seconds += term->lane_seconds;
	sum->single_lane_seconds += term->single_lane_seconds;
}

static bool has(unsigned traits, enum code_trait trait)
{
	return traits >> trait & 1;
}

static double lanes_of(unsigned traits)
{
	double doubles = has(traits, CODE_512)	 ? 8
			 : has(traits, CODE_256) ? 4
			 : has(traits, CODE_128) ? 2
						 : 1;
	double lanes = doubles > 1 && has(traits, CODE_SINGLE) ? 2 * doubles : doubles;

	return has(traits, CODE_FUSED) ? 2 * lanes : lanes;
}

void cpu_visits_add(struct cpu_visits *visits, unsigned cpu, uint64_t weight_ns, unsigned traits)
{
	struct sampled_work work = { .seconds = ns_to_seconds(weight_ns) };
	struct cpu_visit *visit = NULL;

	if (traits & CODE_ARITHMETIC) {
		work.float_seconds = work.seconds;
		work.float_samples = 1;
		work.lane_seconds = work.seconds * lanes_of(traits);
		work.single_lane_seconds = has(traits, CODE_SINGLE) ? work.lane_seconds : 0;
	}
	for (size_t i = 0; i < visits->count; i++)
		if (visits->each[i].cpu == cpu)
			visit = &visits->each[i];
	if (!visit && !(visit = ARRAY_APPEND(visits->each, visits->count)))
		return;
	visit->cpu = cpu;
	sampled_work_add(&visit->work, &work);
}

double cpu_visits_seconds(const struct cpu_visits *visits)
{
	double seconds = 0;

	for (size_t i = 0; i < visits->count; i++)
		seconds += visits->each[i].work.seconds;
	return seconds;
}
