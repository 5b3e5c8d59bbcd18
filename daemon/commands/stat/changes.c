#include "daemon/commands/stat/changes.h"

#include <math.h>
#include <string.h>

#define RUN_TO_RUN_NOISE 0.05
#define LEAST_WIDTH_SHARE 0.05	  /* In either run, for a width to be listed. */
#define LEAST_FUNCTION_SHARE 0.02 /* Of the longer run, for a function to be listed. */

void saved_run_done(struct saved_run *saved)
{
	baselines_done(&saved->baselines);
	run_summary_done(&saved->summary);
}

const struct program_summary *run_find_program(const struct run_summary *run,
					       const struct program_summary *program)
{
	for (size_t i = 0; i < run->program_count; i++) {
		const struct program_summary *each = &run->programs[i];

		if (strcmp(each->executable, program->executable) == 0 &&
		    (!each->knows_script || !program->knows_script ||
		     strcmp(each->script, program->script) == 0))
			return each;
	}
	return NULL;
}

/* Of independent errors. hypot() would need a newer C library than RHEL 9 has. */
static double combine_margins(double first, double second)
{
	return sqrt(first * first + second * second);
}

static bool was_checked(const struct saved_run *saved, const struct baselines *learnt,
			const struct program_summary *program)
{
	for (size_t i = 0; i < learnt->count; i++)
		if (strcmp(learnt->items[i].key.executable, program->executable) == 0 &&
		    baselines_find(&saved->baselines, &learnt->items[i].key).exists)
			return true;
	return false;
}

struct comparison comparison_make(const struct saved_run *saved, const struct run_summary *after,
				  const struct baselines *learnt)
{
	double known_seconds = 0, checked_seconds = 0, half = after->whole.seen_seconds / 2;

	for (size_t i = 0; i < after->program_count; i++) {
		const struct program_summary *program = &after->programs[i];

		/* The summary of a very large report has no programs. */
		if (saved->summary.program_count > 0 && !run_find_program(&saved->summary, program))
			continue;
		known_seconds += program->figures.seen_seconds;
		if (was_checked(saved, learnt, program))
			checked_seconds += program->figures.seen_seconds;
	}
	return (struct comparison){ .before = &saved->summary,
				    .after = after,
				    .same_programs = known_seconds >= half,
				    .fits = checked_seconds > half };
}

/* Two standard errors of the seconds that samples give to one part of a whole. Even a part that no
 * sample hit may have had about one sample's time. */
static double sampling_margin(const struct run_summary *run, double part, double whole)
{
	double variance = whole > 0 ? part * (whole - part) / whole * run->sample_seconds : 0;

	return 2 * sqrt(fmax(variance, run->sample_seconds * run->sample_seconds / 4));
}

static void add(struct changes *changes, struct change change, double noise)
{
	change.within_noise = fabs(change.after - change.before) <= noise;
	if (!isnan(change.before) || !isnan(change.after))
		changes->items[changes->count++] = change;
}

static double noise_of_times(const struct comparison *comparison, double before, double after)
{
	const struct run_summary *first = comparison->before, *second = comparison->after;

	return combine_margins(
		RUN_TO_RUN_NOISE * fmax(before, after),
		combine_margins(sampling_margin(first, before, first->whole.seen_seconds),
				sampling_margin(second, after, second->whole.seen_seconds)));
}

/* The times of a whole run are exact, and a program's part of them comes from samples. */
static void add_times(struct changes *changes, const struct comparison *comparison,
		      const struct figures *before, const struct figures *after)
{
	struct change elapsed = { .figure = FIGURE_ELAPSED,
				  .before = comparison->before->elapsed_seconds,
				  .after = comparison->after->elapsed_seconds };
	struct change cpu = { .figure = FIGURE_CPU_TIME,
			      .before = before->cpu_seconds,
			      .after = after->cpu_seconds };

	if (after != &comparison->after->whole) {
		add(changes, cpu, noise_of_times(comparison, cpu.before, cpu.after));
		return;
	}
	add(changes, elapsed, RUN_TO_RUN_NOISE * fmax(elapsed.before, elapsed.after));
	add(changes, cpu, RUN_TO_RUN_NOISE * fmax(cpu.before, cpu.after));
}

static void add_flops(struct changes *changes, const struct figures *before,
		      const struct figures *after)
{
	struct change total = { .figure = FIGURE_FLOPS,
				.before = figures_flops(before),
				.after = figures_flops(after) };
	struct change rate = { .figure = FIGURE_FLOP_RATE,
			       .before = figures_flops_per_cpu_second(before),
			       .after = figures_flops_per_cpu_second(after) };

	add(changes, total,
	    combine_margins(RUN_TO_RUN_NOISE * fmax(total.before, total.after),
			    combine_margins(before->flops_margin, after->flops_margin)));
	add(changes, rate,
	    combine_margins(RUN_TO_RUN_NOISE * fmax(rate.before, rate.after),
			    combine_margins(before->flops_margin / before->flop_seconds,
					    after->flops_margin / after->flop_seconds)));
}

static double width_margin(const struct run_summary *run, const struct figures *figures,
			   enum width width)
{
	return sampling_margin(run, figures->width_seconds[width], figures->seen_seconds) /
	       figures->seen_seconds;
}

static void add_widths(struct changes *changes, const struct comparison *comparison,
		       const struct figures *before, const struct figures *after)
{
	for (enum width width = WIDTH_SCALAR; width < WIDTH_COUNT; width++) {
		struct change change = { .figure = FIGURE_WIDTH,
					 .name = width_names[width],
					 .before = figures_width_share(before, width),
					 .after = figures_width_share(after, width) };

		if (fmax(change.before, change.after) >= LEAST_WIDTH_SHARE)
			add(changes, change,
			    combine_margins(width_margin(comparison->before, before, width),
					    width_margin(comparison->after, after, width)));
	}
}

static struct change change_of_function(const struct figures *before, const struct figures *after,
					const char *name)
{
	const struct function_seconds *was = figures_function(before, name);
	const struct function_seconds *is = figures_function(after, name);

	return (struct change){ .figure = FIGURE_FUNCTION,
				.name = name,
				.before = was ? was->seconds : before->unlisted_seconds,
				.after = is ? is->seconds : after->unlisted_seconds,
				.before_is_bound = !was,
				.after_is_bound = !is };
}

/* The least by which it can have changed. */
static double size_of(const struct change *change)
{
	double rise = change->after - change->before;

	return change->before_is_bound	? fmax(rise, 0)
	       : change->after_is_bound ? fmax(-rise, 0)
					: fabs(rise);
}

static int larger_first(const void *left, const void *right)
{
	return (size_of(left) < size_of(right)) - (size_of(left) > size_of(right));
}

static void add_functions(struct changes *changes, const struct comparison *comparison,
			  const struct figures *before, const struct figures *after)
{
	struct change all[2 * SUMMARY_FUNCTIONS_MAX];
	double least_seconds =
		LEAST_FUNCTION_SHARE * fmax(before->seen_seconds, after->seen_seconds);
	size_t count = 0;

	if (!before->has_functions || !after->has_functions)
		return;
	for (size_t i = 0; i < before->function_count; i++)
		all[count++] = change_of_function(before, after, before->functions[i].name);
	for (size_t i = 0; i < after->function_count; i++)
		if (!figures_function(before, after->functions[i].name))
			all[count++] = change_of_function(before, after, after->functions[i].name);
	qsort(all, count, sizeof(*all), larger_first);

	for (size_t i = 0, listed = 0; i < count && listed < CHANGED_FUNCTIONS_MAX; i++) {
		struct change *change = &all[i];

		if (fmax(change->before, change->after) < least_seconds)
			continue;
		change->within_noise = size_of(change) <=
				       noise_of_times(comparison, change->before, change->after);
		changes->items[changes->count++] = *change;
		listed++;
	}
}

struct changes changes_between(const struct comparison *comparison, const struct figures *before,
			       const struct figures *after)
{
	struct changes changes = { .count = 0 };

	add_times(&changes, comparison, before, after);
	add_flops(&changes, before, after);
	add_widths(&changes, comparison, before, after);
	add_functions(&changes, comparison, before, after);
	return changes;
}
