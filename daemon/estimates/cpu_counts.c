#include "daemon/estimates/cpu_counts.h"

#include <vecmond/array.h>

#include <math.h>

#define UNSHARED_STEPS_MAX 5 /* FLOPs that nobody is seen to do for so long are nobody's. */

/* Lanes say little of how fast a loop runs, so a part can be off by this share of the smaller side,
 * however many samples there are. */
#define SPLIT_MARGIN 0.5

static struct counted_figures nothing_counted(void)
{
	struct counted_figures figures = { .peak_flops = NAN };

	for (enum operation operation = 0; operation < OPERATION_COUNT; operation++)
		figures.counts[operation] = NAN;
	return figures;
}

static void add_to(double *sum, double term)
{
	*sum = isnan(*sum) ? term : *sum + term;
}

static void add_count(struct counted_figures *sum, const struct event_record *event, double value)
{
	static const struct {
		const char *name;
		enum operation operation;
		double factor;
	} classes[] = { { "vec-adds", OPERATION_ADDS, 1 },
			{ "vec-muls", OPERATION_MULS, 1 },
			{ "vec-divs", OPERATION_DIVS, 1 },
			{ "vec-fmas", OPERATION_FMAS, 0.5 } };

	if (event->extra)
		return;
	if (strcmp(event->name, "instructions") == 0)
		add_to(&sum->counts[OPERATION_INSTRUCTIONS], value);
	if (strcmp(event->name, "flops") == 0) {
		add_to(&sum->counts[OPERATION_FLOPS], value);
		if (strcmp(event->precision, "unknown") != 0)
			add_to(&sum->peak_flops,
			       strcmp(event->precision, "f64") == 0 ? value : value / 2);
	}
	/* Other units, such as instructions, say nothing of lanes. */
	for (size_t i = 0; i < ARRAY_LEN(classes) && strcmp(event->unit, "flops") == 0; i++)
		if (strcmp(event->name, classes[i].name) == 0)
			add_to(&sum->counts[classes[i].operation], value * classes[i].factor);
}

/* A total that has just appeared holds the time before, and one that fell has started afresh. */
static double growth(double before, double after)
{
	if (isnan(after))
		return NAN;
	return after >= before ? after - before : 0;
}

static void begin_step(struct cpu_count *cpu, const struct counted_figures *totals)
{
	bool keeps_unshared =
		cpu->work.float_samples == 0 && ++cpu->unshared_steps < UNSHARED_STEPS_MAX;
	struct counted_figures kept = cpu->unshared;

	for (enum operation i = 0; i < OPERATION_COUNT; i++)
		cpu->step.counts[i] = growth(cpu->totals.counts[i], totals->counts[i]);
	cpu->step.peak_flops = growth(cpu->totals.peak_flops, totals->peak_flops);
	cpu->totals = *totals;
	cpu->unshared = cpu->step;
	cpu->work = (struct sampled_work){ 0 };
	if (!keeps_unshared) {
		cpu->unshared_steps = 0;
		return;
	}
	for (enum operation i = 0; i < OPERATION_INSTRUCTIONS; i++)
		cpu->unshared.counts[i] += fmax(kept.counts[i], 0);
	cpu->unshared.peak_flops += fmax(kept.peak_flops, 0);
}

void cpu_counts_read(struct cpu_counts *counts, const struct counter_report *report)
{
	size_t known = counts->count, next = 0;

	if (report->count_count > 0)
		ARRAY_GROW(counts->cpus, counts->count,
			   report->counts[report->count_count - 1].cpu + 1);
	counts->has_flops = counts->has_instructions = false;
	for (size_t cpu = 0; cpu < counts->count; cpu++) {
		struct counted_figures totals = nothing_counted();

		for (; next < report->count_count && report->counts[next].cpu == cpu; next++)
			add_count(&totals, &report->events[report->counts[next].event],
				  report->counts[next].value);
		if (cpu >= known)
			counts->cpus[cpu].totals = nothing_counted();
		begin_step(&counts->cpus[cpu], &totals);
		counts->has_flops |= !isnan(totals.counts[OPERATION_FLOPS]);
		counts->has_instructions |= !isnan(totals.counts[OPERATION_INSTRUCTIONS]);
	}
}

/* Where the CPU does not tell the precisions apart, the samples do. */
static double peak_flops_of(const struct counted_figures *figures, const struct sampled_work *work)
{
	double single = work->lane_seconds > 0 ? work->single_lane_seconds / work->lane_seconds : 0;

	return isnan(figures->peak_flops) ? figures->counts[OPERATION_FLOPS] * (1 - single / 2)
					  : figures->peak_flops;
}

/* The time of a CPU that lacks the counter is not covered. */
static struct operations operations_of(const struct counted_figures *figures,
				       const struct sampled_work *work, double peak_flops)
{
	struct operations operations = { .cpu_seconds = work->seconds,
					 .float_seconds = work->float_seconds,
					 .user_seconds = work->seconds };

	operations.counts[OPERATION_BYTES] = NAN;
	if (!isnan(figures->counts[OPERATION_INSTRUCTIONS])) {
		operations.counts[OPERATION_INSTRUCTIONS] = figures->counts[OPERATION_INSTRUCTIONS];
		operations.replayed_seconds = work->seconds;
	}
	if (isnan(figures->counts[OPERATION_FLOPS]))
		return operations;
	for (enum operation i = 0; i < OPERATION_INSTRUCTIONS; i++)
		operations.counts[i] = figures->counts[i];
	operations.readings = 1;
	operations.covered_seconds = work->float_seconds;
	operations.peak_seconds = peak_flops_of(figures, work) / peak_flops;
	return operations;
}

struct operations cpu_count_whole(const struct cpu_count *cpu, double peak_flops)
{
	return operations_of(&cpu->step, &cpu->work, peak_flops);
}

struct operations cpu_count_part(const struct cpu_count *cpu, const struct sampled_work *work,
				 double peak_flops)
{
	struct operations part = operations_of(&cpu->unshared, work, peak_flops);
	double of_flops = work->lane_seconds > 0 ? work->lane_seconds / cpu->work.lane_seconds : 0;
	double of_time = work->seconds > 0 ? work->seconds / cpu->work.seconds : 0;

	for (enum operation i = 0; i < OPERATION_COUNT; i++) {
		double share = i < OPERATION_INSTRUCTIONS ? of_flops : of_time;

		part.margins[i] = part.counts[i] * SPLIT_MARGIN * MIN(share, 1 - share);
		part.counts[i] *= share;
	}
	part.readings = 0;
	part.peak_seconds *= of_flops;
	part.estimated_seconds = part.cpu_seconds;
	return part;
}

void cpu_counts_done(struct cpu_counts *counts)
{
	free(counts->cpus);
}
