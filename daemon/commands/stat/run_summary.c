#include "daemon/commands/stat/run_summary.h"

#include "daemon/commands/stat/account.h"
#include "daemon/commands/stat/request.h"
#include "daemon/formats/json/reader.h"

#include <vecmond/text.h>

#include <errno.h>
#include <math.h>
#include <string.h>

#define NUMBER_MAX 1e30
#define PARALLEL_CPUS 1.5
/* FLOPs are given only if they are known for this share of the time. The rest is helpers. */
#define FLOPS_KNOWN_MIN 0.9

/* A member of the wrong type is as good as absent. */
static double number_of(const cJSON *object, const char *key)
{
	return json_get_number(&(struct json_reader){ 0 }, object, key, NUMBER_MAX);
}

static const char *text_of(const cJSON *object, const char *key)
{
	return cJSON_GetStringValue(cJSON_GetObjectItem(object, key)) ?: "";
}

double figures_flops(const struct figures *figures)
{
	return figures->flop_seconds > FLOPS_KNOWN_MIN * figures->seen_seconds ? figures->flops
									       : NAN;
}

double figures_flops_per_cpu_second(const struct figures *figures)
{
	return figures_flops(figures) / figures->flop_seconds;
}

double figures_width_share(const struct figures *figures, enum width width)
{
	return figures->seen_seconds > 0 ? figures->width_seconds[width] / figures->seen_seconds
					 : NAN;
}

const struct function_seconds *figures_function(const struct figures *figures, const char *name)
{
	for (size_t i = 0; i < figures->function_count; i++)
		if (strcmp(figures->functions[i].name, name) == 0)
			return &figures->functions[i];
	return NULL;
}

static int hotter_first(const void *left, const void *right)
{
	const struct function_seconds *a = left, *b = right;

	return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

static void add_function(struct figures *figures, const struct function_seconds *function)
{
	const struct function_seconds *known = figures_function(figures, function->name);
	struct function_seconds *list = figures->functions,
				*last = &list[SUMMARY_FUNCTIONS_MAX - 1];

	if (known) {
		list[known - list].seconds += function->seconds;
	} else if (figures->function_count < SUMMARY_FUNCTIONS_MAX) {
		list[figures->function_count++] = *function;
	} else {
		figures->unlisted_seconds += fmin(last->seconds, function->seconds);
		if (function->seconds > last->seconds)
			*last = *function;
	}
	qsort(list, figures->function_count, sizeof(*list), hotter_first);
}

/* Code without a symbol goes by the name of its file, since offsets change with each build. A
 * function that a process does not list took less than the least that it lists, and no more than
 * those leave. */
static void add_functions(struct figures *figures, const cJSON *list, double seconds)
{
	double least = seconds, left = seconds;
	const cJSON *item;

	figures->has_functions |= cJSON_IsArray(list);
	cJSON_ArrayForEach(item, list) {
		struct function_seconds function = { .seconds = seconds *
								number_of(item, "time_share") };
		const char *name = text_of(item, "function");

		if (isnan(function.seconds))
			continue;
		TEXT_COPY(function.name, *name ? name : text_base_name(text_of(item, "object")));
		add_function(figures, &function);
		least = fmin(least, function.seconds);
		left -= function.seconds;
	}
	figures->unlisted_seconds += fmax(fmin(least, left), 0);
}

/* Code that is not covered has added nothing, and may have done as much as the rest. */
static void add_flops(struct figures *figures, const cJSON *operations, double flops,
		      double seconds)
{
	double uncovered = 1 / fmax(number_of(operations, "coverage"), COVERAGE_MIN) - 1;

	if (isnan(flops))
		return;
	figures->flops += flops;
	figures->flop_seconds += seconds;
	figures->flops_margin += flops * (fmax(number_of(operations, "error"), 0) + uncovered);
	figures->flops_estimated |= strcmp(text_of(operations, "source"), "counted") != 0;
}

/* They are the figures that the report itself gives, and perhaps counted. */
static void take_totals(struct figures *whole, const cJSON *report, double cpu_seconds)
{
	const cJSON *operations = cJSON_GetObjectItem(report, "operations");
	double flops = number_of(operations, "flops");

	whole->cpu_seconds = cpu_seconds;
	whole->flops = whole->flop_seconds = whole->flops_margin = 0;
	whole->flops_estimated = false;
	add_flops(whole, operations, flops, flops / number_of(operations, "flops_per_cpu_second"));
}

/* scale turns sampled time into CPU time. */
static void add_process(struct figures *figures, const cJSON *process, double scale)
{
	const cJSON *widths = cJSON_GetObjectItem(process, "width_share");
	const cJSON *operations = cJSON_GetObjectItem(process, "operations");
	double seconds = scale * fmax(number_of(process, "sampled_seconds"), 0);

	figures->cpu_seconds += seconds;
	figures->seen_seconds += seconds;
	for (enum width width = 0; width < WIDTH_COUNT; width++)
		figures->width_seconds[width] +=
			seconds * fmax(number_of(widths, width_names[width]), 0);
	add_flops(figures, operations, seconds * number_of(operations, "flops_per_cpu_second"),
		  seconds);
	add_functions(figures, cJSON_GetObjectItem(process, "functions"), seconds);
}

static struct program_summary *program_of(struct run_summary *summary, const cJSON *process)
{
	struct program_summary wanted = { .knows_script = cJSON_HasObjectItem(process, "script") };
	const char *executable = text_of(process, "executable");

	TEXT_COPY(wanted.executable,
		  *executable ? text_base_name(executable) : text_of(process, "command"));
	TEXT_COPY(wanted.script, text_of(process, "script"));
	for (size_t i = 0; i < summary->program_count; i++)
		if (strcmp(summary->programs[i].executable, wanted.executable) == 0 &&
		    strcmp(summary->programs[i].script, wanted.script) == 0)
			return &summary->programs[i];
	if (summary->program_count == SUMMARY_PROGRAMS_MAX)
		return NULL;
	summary->programs[summary->program_count] = wanted;
	return &summary->programs[summary->program_count++];
}

/* Earlier releases have the CPU time only as an event, and only if they could count it. */
static double read_cpu_seconds(const cJSON *report)
{
	double seconds = number_of(report, "cpu_seconds");
	const cJSON *event;

	cJSON_ArrayForEach(event, cJSON_GetObjectItem(report, "events"))
		if (isnan(seconds) && strcmp(text_of(event, "name"), "cpu-clock") == 0)
			seconds = number_of(event, "value") / (double)NS_PER_S;
	return isnan(seconds) ? number_of(report, "sampled_seconds") : seconds;
}

static int busier_first(const void *left, const void *right)
{
	const struct figures *a = &((const struct program_summary *)left)->figures;
	const struct figures *b = &((const struct program_summary *)right)->figures;

	return (a->cpu_seconds < b->cpu_seconds) - (a->cpu_seconds > b->cpu_seconds);
}

int run_summary_read(const cJSON *report, struct run_summary *ret)
{
	struct run_summary summary = {
		.elapsed_seconds = number_of(report, "elapsed_seconds"),
		.sample_seconds =
			1.0 / COMMAND_STOP_RATE_HZ, /* No back end is slower by default. */
		.programs = calloc(SUMMARY_PROGRAMS_MAX, sizeof(*summary.programs)),
	};
	bool stops_threads = backend_stops_threads(text_of(report, "backend"));
	double cpu_seconds = read_cpu_seconds(report);
	double scale =
		account_scale(cpu_seconds, number_of(report, "sampled_seconds"), stops_threads);
	const cJSON *process;

	if (!summary.programs)
		return -ENOMEM;
	/* ptrace samples one thread at a time, and less often where they fill the CPUs. */
	if (stops_threads && cpu_seconds > PARALLEL_CPUS * summary.elapsed_seconds)
		summary.sample_seconds *= FULL_CPUS_STRETCH * cpu_seconds / summary.elapsed_seconds;
	cJSON_ArrayForEach(process, cJSON_GetObjectItem(report, "processes")) {
		struct program_summary *program = program_of(&summary, process);

		add_process(&summary.whole, process, scale);
		if (program)
			add_process(&program->figures, process, scale);
	}
	take_totals(&summary.whole, report, cpu_seconds);
	qsort(summary.programs, summary.program_count, sizeof(*summary.programs), busier_first);
	*ret = summary;
	return 0;
}

void run_summary_done(struct run_summary *summary)
{
	free(summary->programs);
	*summary = (struct run_summary){ 0 };
}
