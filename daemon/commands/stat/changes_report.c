#include "daemon/commands/stat/changes_report.h"

#include "daemon/commands/output.h"

#include <vecmond/text.h>

#include <ctype.h>
#include <math.h>

#define LEAST_PROGRAM_SHARE 0.02 /* Of a run's time, for a program to be listed in the text. */
#define ROW "  %-32s %14s %14s  %s\n"

static const struct {
	const char *name; /* In JSON. */
	const char *label;
} figures[] = {
	[FIGURE_ELAPSED] = { "elapsed_seconds", "Elapsed time" },
	[FIGURE_CPU_TIME] = { "cpu_seconds", "CPU time" },
	[FIGURE_FLOPS] = { "flops", "FLOPs" },
	[FIGURE_FLOP_RATE] = { "flops_per_cpu_second", "FLOP/s per core" },
	[FIGURE_WIDTH] = { "width_share", NULL },
	[FIGURE_FUNCTION] = { "function_seconds", NULL },
};

static void describe_value(enum figure figure, double value, bool is_bound, char text[static 32])
{
	if (isnan(value))
		text_copy(text, 32, "unknown");
	else if (figure == FIGURE_FLOP_RATE)
		word_flop_rate(value, text);
	else if (figure == FIGURE_FLOPS)
		text_format(text, 32, "%.3g", value);
	else if (figure == FIGURE_WIDTH)
		text_format(text, 32, "%.0f%%", 100 * value);
	else if (is_bound)
		text_format(text, 32, "< %.2f s", floor(100 * value + 1) / 100);
	else
		text_format(text, 32, "%.2f s", value);
}

static void describe_difference(const struct change *change, char text[static 32])
{
	double rise = change->after - change->before;

	if (isnan(rise))
		text[0] = '\0';
	else if (change->within_noise)
		text_copy(text, 32, "within the noise");
	else if (change->figure == FIGURE_WIDTH)
		text_format(text, 32, "%+.0f points", 100 * rise);
	else if (change->before_is_bound || change->after_is_bound || change->before == 0)
		text_copy(text, 32, rise > 0 ? "more" : "less");
	else
		text_format(text, 32, "%+.0f%%", 100 * rise / change->before);
}

static void print_row(const char *label, const struct change *change, FILE *stream)
{
	char before[32], after[32], difference[32];

	describe_value(change->figure, change->before, change->before_is_bound, before);
	describe_value(change->figure, change->after, change->after_is_bound, after);
	describe_difference(change, difference);
	fprintf(stream, ROW, label, before, after, difference);
}

static void print_change(const struct change *change, bool flops_estimated, FILE *stream)
{
	bool is_of_flops = change->figure == FIGURE_FLOPS || change->figure == FIGURE_FLOP_RATE;
	char label[SUMMARY_NAME_SIZE + 32];

	if (change->figure == FIGURE_WIDTH)
		TEXT_FORMAT(label, "Time in %s%s instructions", change->name,
			    isdigit((unsigned char)change->name[0]) ? "-bit" : "");
	else if (change->figure == FIGURE_FUNCTION)
		TEXT_FORMAT(label, "Function %s", change->name);
	else
		TEXT_FORMAT(label, "%s%s", figures[change->figure].label,
			    is_of_flops && flops_estimated ? " (estimated)" : "");
	print_row(label, change, stream);
}

static bool matters(const struct run_summary *run, const struct program_summary *program)
{
	return program &&
	       program->figures.seen_seconds >= LEAST_PROGRAM_SHARE * run->whole.seen_seconds;
}

/* Either may be NULL. */
static void print_program(const struct comparison *comparison, const struct program_summary *before,
			  const struct program_summary *after, FILE *stream)
{
	const struct program_summary *known = after ?: before;
	char label[256], seconds[32];

	TEXT_FORMAT(label, "Program %s%s%s", known->executable, known->script[0] ? " " : "",
		    known->script);
	describe_value(FIGURE_CPU_TIME, known->figures.cpu_seconds, false, seconds);
	if (before && after) {
		struct changes changes =
			changes_between(comparison, &before->figures, &after->figures);

		print_row(label, &changes.items[0], stream);
	} else if (after) {
		fprintf(stream, ROW, label, "", seconds, "not in the baseline");
	} else {
		fprintf(stream, ROW, label, seconds, "", "only in the baseline");
	}
}

static void print_programs(const struct comparison *comparison, FILE *stream)
{
	const struct run_summary *before = comparison->before, *after = comparison->after;

	for (size_t i = 0; i < after->program_count; i++) {
		const struct program_summary *program = &after->programs[i];
		const struct program_summary *earlier = run_find_program(before, program);

		if (matters(after, program) || matters(before, earlier))
			print_program(comparison, earlier, program, stream);
	}
	for (size_t i = 0; i < before->program_count; i++)
		if (matters(before, &before->programs[i]) &&
		    !run_find_program(after, &before->programs[i]))
			print_program(comparison, &before->programs[i], NULL, stream);
}

static bool is_one_program(const struct comparison *comparison)
{
	return comparison->same_programs && comparison->before->program_count == 1 &&
	       comparison->after->program_count == 1;
}

void comparison_print_text(const struct comparison *comparison, FILE *stream)
{
	const struct figures *before = &comparison->before->whole,
			     *after = &comparison->after->whole;
	struct changes changes = changes_between(comparison, before, after);

	fprintf(stream, "\n%-34s %14s %14s\n", "Compared with the baseline:", "Before", "After");
	for (size_t i = 0; i < changes.count; i++)
		print_change(&changes.items[i], before->flops_estimated || after->flops_estimated,
			     stream);
	if (comparison->before->program_count > 0 && !is_one_program(comparison))
		print_programs(comparison, stream);
	if (!comparison->same_programs)
		print_paragraph(
			stream, "  ",
			"The baseline does not match this run, so it cannot show lost vector "
			"instructions. Programs are matched by the names of their "
			"executable and script.");
	else if (!comparison->fits)
		print_paragraph(stream, "  ",
				"One of the runs has too few samples to show lost vector "
				"instructions.");
}

static void put_figures(struct json_builder *json, const char *key, const struct figures *of)
{
	if (!of) {
		json_put_null(json, key);
		return;
	}
	json_open_object(json, key);
	json_put_estimate(json, "cpu_seconds", of->cpu_seconds);
	json_put_number(json, "flops", round(figures_flops(of)));
	json_put_known_text(json, "flops_source",
			    isnan(figures_flops(of)) ? ""
			    : of->flops_estimated    ? "estimated"
						     : "counted");
	json_open_object(json, "width_share");
	for (enum width width = 0; width < WIDTH_COUNT; width++)
		if (width <= WIDTH_SCALAR || of->width_seconds[width] > 0)
			json_put_estimate(json, width_names[width], figures_width_share(of, width));
	json_close(json);
	if (of->has_functions) {
		json_open_array(json, "functions");
		for (size_t i = 0; i < of->function_count; i++) {
			json_open_object(json, NULL);
			json_put_text(json, "function", of->functions[i].name);
			json_put_estimate(json, "cpu_seconds", of->functions[i].seconds);
			json_close(json);
		}
		json_close(json);
	} else {
		json_put_null(json, "functions");
	}
	json_close(json);
}

static void put_value(struct json_builder *json, const char *key, enum figure figure, double value)
{
	if (figure == FIGURE_FLOPS || figure == FIGURE_FLOP_RATE)
		json_put_number(json, key, round(value));
	else
		json_put_estimate(json, key, value);
}

static void put_change(struct json_builder *json, const struct change *change)
{
	json_open_object(json, NULL);
	json_put_text(json, "figure", figures[change->figure].name);
	json_put_known_text(json, "name", change->name ?: "");
	put_value(json, "before", change->figure, change->before_is_bound ? NAN : change->before);
	put_value(json, "after", change->figure, change->after_is_bound ? NAN : change->after);
	if (isnan(change->after - change->before))
		json_put_null(json, "within_noise");
	else
		json_put_bool(json, "within_noise", change->within_noise);
	json_close(json);
}

/* Either may be NULL. */
static void put_pair(struct json_builder *json, const struct comparison *comparison,
		     const struct figures *before, const struct figures *after)
{
	struct changes changes = { .count = 0 };

	if (before && after)
		changes = changes_between(comparison, before, after);
	put_figures(json, "before", before);
	put_figures(json, "after", after);
	json_open_array(json, "changes");
	for (size_t i = 0; i < changes.count; i++)
		put_change(json, &changes.items[i]);
	json_close(json);
}

static void put_program(struct json_builder *json, const struct comparison *comparison,
			const struct program_summary *before, const struct program_summary *after)
{
	const struct program_summary *known = after ?: before;

	json_open_object(json, NULL);
	json_put_text(json, "executable", known->executable);
	json_put_known_text(json, "script", known->script);
	json_put_bool(json, "matched", before && after);
	put_pair(json, comparison, before ? &before->figures : NULL,
		 after ? &after->figures : NULL);
	json_close(json);
}

void comparison_put_json(const struct comparison *comparison, struct json_builder *json)
{
	const struct run_summary *before = comparison->before, *after = comparison->after;

	json_open_object(json, "comparison");
	json_put_bool(json, "matched", comparison->fits);
	put_pair(json, comparison, &before->whole, &after->whole);
	json_open_array(json, "programs");
	for (size_t i = 0; i < after->program_count; i++)
		put_program(json, comparison, run_find_program(before, &after->programs[i]),
			    &after->programs[i]);
	for (size_t i = 0; i < before->program_count; i++)
		if (!run_find_program(after, &before->programs[i]))
			put_program(json, comparison, &before->programs[i], NULL);
	json_close(json);
	json_close(json);
}
