#include "daemon/commands/stat/account_text.h"

#include "daemon/commands/output.h"

#include <vecmond/text.h>

#include <math.h>
#include <string.h>

#define PROCESSES_SHOWN 10
#define SITES_SHOWN 6
#define LEAST_SHARE 0.005	 /* Of the time, for a class, a function or a site to be listed. */
#define LEAST_PROCESS_SHARE 0.02 /* The same for a process. */
#define WHOLE_COVERAGE 0.99995	 /* It would print as 100.00%. */
#define ESTIMATE_DIGITS 4

static const char *const activity_words[ACTIVITY_COUNT] = {
	[ACTIVITY_VECTOR] = "vector code",    [ACTIVITY_OTHER] = "other code",
	[ACTIVITY_WAITING] = "waiting",	      [ACTIVITY_KERNEL] = "kernel",
	[ACTIVITY_UNOBSERVED] = "unobserved",
};

/* Writes 1234567 as 1,234,567, whatever the locale. */
static void group_digits(double value, char *text, size_t size)
{
	char digits[32];
	size_t length = (size_t)snprintf(digits, sizeof(digits), "%.0f", MIN(value, 1e30)),
	       used = 0;

	for (size_t i = 0; i < length && used + 2 < size; i++) {
		if (i > 0 && (length - i) % 3 == 0)
			text[used++] = ',';
		text[used++] = digits[i];
	}
	text[used] = '\0';
}

/* An estimate's further digits would be noise. */
static double round_estimate(double value)
{
	double step = value >= 1 ? pow(10, floor(log10(value)) + 1 - ESTIMATE_DIGITS) : 1;

	return step * round(value / step);
}

static void describe_estimate(double coverage, double error, char *text, size_t size)
{
	text_format(text, size, "(estimated from %.0f%%, ±%.0f%%)", 100 * coverage,
		    ceil(100 * error));
}

static bool has_value(const struct run_event *event)
{
	return event->estimated ? !isnan(event->count.value) : event->count.counted;
}

static void describe_value(const struct run_event *event, char *text, size_t size)
{
	const struct task_count *count = &event->count;

	if (!has_value(event))
		text_copy(text, size, event->estimated ? "<not covered>" : "<not supported>");
	else if (strcmp(count->event.unit, "nanoseconds") == 0)
		text_format(text, size, "%.2f msec", count->value / (double)NS_PER_MS);
	else
		group_digits(event->estimated ? round_estimate(count->value) : count->value, text,
			     size);
}

static void print_event(const struct run_event *event, const char *last_reason, FILE *stream)
{
	const struct task_count *count = &event->count;
	char value[48], name[128], note[sizeof(count->reason)] = "";

	describe_value(event, value, sizeof(value));
	TEXT_COPY(name, count->event.name);
	if (count->event.precision[0])
		TEXT_FORMAT(name, "%s (%s, %s)", name, count->event.precision, count->event.width);

	if (!has_value(event))
		TEXT_COPY(note,
			  strcmp(count->reason, last_reason) == 0 ? "(the same)" : count->reason);
	else if (event->estimated)
		describe_estimate(count->coverage, event->error, note, sizeof(note));
	else if (count->coverage < WHOLE_COVERAGE)
		TEXT_FORMAT(note, "(scaled from %.2f%%)", 100 * count->coverage);
	if (has_value(event) && count->reason[0])
		TEXT_FORMAT(note, "%s%s(%s)", note, note[0] ? " " : "", count->reason);
	fprintf(stream, "%20s  %-*s%s\n", value, note[0] ? (int)MAX(18, strlen(name) + 2) : 0, name,
		note);
}

static void print_events(const struct stat_report *report, FILE *stream)
{
	const struct account *account = report->account;
	const char *last_reason = "";

	fprintf(stream, "\nCounters for %s:\n", report->subject);
	for (size_t i = 0; i < account->event_count; i++) {
		if (!has_value(&account->events[i]) && !report->events_chosen)
			continue;
		print_event(&account->events[i], last_reason, stream);
		last_reason = account->events[i].count.reason;
	}
	fprintf(stream, "%20.3f  seconds elapsed\n", ns_to_seconds(report->elapsed_ns));
	fprintf(stream, "%20.3f  seconds of CPU time\n", ns_to_seconds(account->cpu_ns));
}

/* A run without floating-point code has no line, and neither has one where nothing counts. */
static void print_flop_rate(const struct operations *operations, FILE *stream)
{
	double peak_share = operations_peak_share(operations);
	char text[320], note[64] = "(counted)";

	if (!(operations->float_seconds > 0))
		return;
	fputc('\n', stream);
	if (operations_reason(operations)) {
		TEXT_FORMAT(text, "unknown, since %s", operations_reason(operations));
		print_paragraph(stream, "Arithmetic: ", text);
		return;
	}
	word_flop_rate(operations_flops_per_cpu_second(operations), text);
	fprintf(stream, "Arithmetic: %s per busy core", text);
	if (!isnan(peak_share))
		fprintf(stream, ", %.*f%% of its peak", peak_share < 0.0995, 100 * peak_share);
	if (operations->estimated_seconds > 0)
		describe_estimate(operations_coverage(operations, OPERATION_FLOPS),
				  operations_error(operations, OPERATION_FLOPS), note,
				  sizeof(note));
	fprintf(stream, " %s\n", note);
}

static void print_activity(const struct stat_report *report, FILE *stream)
{
	const struct account *account = report->account;

	fprintf(stream, "\nWhere the CPU time went, estimated from samples (%s):\n",
		report->snapshot->status.sources[SOURCE_INSTRUCTIONS].backend);
	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++) {
		uint64_t ns = account->activity.ns[activity];

		if (ns >= NS_PER_MS)
			fprintf(stream, "%8.1f%%  %-12s%9.3f s\n",
				100 * (double)ns / (double)account->cpu_ns,
				activity_words[activity], ns_to_seconds(ns));
	}
}

static void print_function(const struct string_table *strings, const struct hot_function *function,
			   FILE *stream)
{
	char text[512];

	frame_describe(strings, &function->frame, BASE_NAMES, text, sizeof(text));
	fprintf(stream, "%8.1f%%  %-12s %s", 100 * function->time_share,
		activity_words[function->activity], text);
	if (function->flops_per_cpu_second > 0) {
		word_flop_rate(function->flops_per_cpu_second, text);
		fprintf(stream, ", about %s", text);
	}
	if (frame_is_known(&function->caller) &&
	    function->caller.function != function->frame.function) {
		frame_describe(strings, &function->caller, BASE_NAMES, text, sizeof(text));
		fprintf(stream, ", from %s", text);
	}
	fputc('\n', stream);
}

static void print_functions(const struct stat_report *report, FILE *stream)
{
	const struct hot_functions *functions = &report->account->functions;

	for (size_t i = 0; i < functions->count && functions->items[i].time_share >= LEAST_SHARE;
	     i++) {
		if (i == 0)
			fputs("\nHottest functions:\n", stream);
		print_function(&report->snapshot->strings, &functions->items[i], stream);
	}
}

static void print_mix(const struct mix *mix, FILE *stream)
{
	fputs("\nSampled time by instruction:\n", stream);
	for (enum instruction_class c = 0; c < CLASS_COUNT; c++)
		for (enum width width = 0; width < WIDTH_COUNT; width++) {
			double share = (double)mix->ns[c][width] / (double)mix_total(mix);

			if (share >= LEAST_SHARE)
				fprintf(stream, "%8.1f%%  %-*s%s%s\n", 100 * share,
					width == WIDTH_NONE ? 0 : 13, class_names[c],
					width == WIDTH_NONE ? "" : width_names[width],
					width >= WIDTH_64 ? "-bit" : "");
		}
}

/* Finds the site with the largest share of all time, among those not yet shown. */
static const struct hot_site_record *next_hottest(const struct snapshot *snapshot,
						  uint32_t shown[PROCESSES_SHOWN], double *ret_ns)
{
	const struct hot_site_record *hottest = NULL;
	uint32_t *owner = NULL;

	for (size_t i = 0; i < MIN(snapshot->process_count, PROCESSES_SHOWN); i++) {
		const struct process_record *process = &snapshot->processes[i];
		if (shown[i] == process->site_count)
			continue;

		const struct hot_site_record *site =
			&snapshot->hot_sites[process->first_site + shown[i]];
		double ns = site->share * (double)mix_total(&process->mix);
		if (!hottest || ns > *ret_ns) {
			hottest = site;
			owner = &shown[i];
			*ret_ns = ns;
		}
	}
	if (owner)
		++*owner;
	return hottest;
}

static void print_sites(const struct snapshot *snapshot, const struct mix *mix, FILE *stream)
{
	uint32_t shown[PROCESSES_SHOWN] = { 0 };
	char text[512];
	double ns = 0;

	for (int i = 0; i < SITES_SHOWN; i++) {
		const struct hot_site_record *hot = next_hottest(snapshot, shown, &ns);
		if (!hot || ns < LEAST_SHARE * (double)mix_total(mix))
			break;
		if (i == 0)
			fputs("\nHottest vector instructions:\n", stream);
		site_describe(&snapshot->strings, &hot->site, BASE_NAMES, text, sizeof(text));
		fprintf(stream, "%8.1f%%  %s: %s\n", 100 * ns / (double)mix_total(mix), text,
			string_get(&snapshot->strings, hot->site.instruction));
	}
}

static uint64_t time_of(const struct process_record *process)
{
	return activity_time_total(&process->activity);
}

/* Sick ones lead, so that they are never among those that are left out. */
static int more_important_first(const void *left, const void *right)
{
	const struct process_record *a = *(const struct process_record *const *)left;
	const struct process_record *b = *(const struct process_record *const *)right;

	if ((a->verdict == VERDICT_SICK) != (b->verdict == VERDICT_SICK))
		return a->verdict == VERDICT_SICK ? -1 : 1;
	return (time_of(a) < time_of(b)) - (time_of(a) > time_of(b));
}

static void print_process(const struct process_record *process, double scale, FILE *stream)
{
	static const char *const words[] = { [VERDICT_UNKNOWN] = "undecided",
					     [VERDICT_HEALTHY] = "no fault found",
					     [VERDICT_SICK] = "sick" };
	double percent = 100 / (double)MAX(time_of(process), 1);

	fprintf(stream, "%9u  %-16s %9.3f s %6.0f%% %7.0f%%  %s\n", process->owner.pid,
		process->owner.command, scale * ns_to_seconds(time_of(process)),
		percent * (double)process->activity.ns[ACTIVITY_VECTOR],
		percent * (double)process->activity.ns[ACTIVITY_WAITING], words[process->verdict]);
}

/* A wrapper script starts many brief programs, and they get one line between them. */
static void print_processes(const struct stat_report *report, FILE *stream)
{
	size_t count = report->snapshot->process_count, left_out = 0;
	double scale = report->account->scale;
	double least_ns = LEAST_PROCESS_SHARE * (double)mix_total(&report->account->mix);
	CLEANUP(freep) const void **ranked = calloc(count + 1, sizeof(*ranked));
	uint64_t left_out_ns = 0;

	if (count < 2 || !ranked)
		return;
	for (size_t i = 0; i < count; i++)
		ranked[i] = &report->snapshot->processes[i];
	qsort((void *)ranked, count, sizeof(*ranked), more_important_first);

	fprintf(stream, "\n%9s  %-16s %11s %7s %8s  %s\n", "Pid", "Command", "CPU time", "Vector",
		"Waiting", "Verdict");
	for (size_t i = 0; i < count; i++) {
		const struct process_record *process = ranked[i];

		if (i < PROCESSES_SHOWN &&
		    ((double)time_of(process) >= least_ns || process->verdict == VERDICT_SICK)) {
			print_process(process, scale, stream);
		} else {
			left_out++;
			left_out_ns += time_of(process);
		}
	}
	if (left_out > 0) {
		char label[32];

		TEXT_FORMAT(label, "%zu more", left_out);
		fprintf(stream, "%9s  %-16s %9.3f s\n", "", label,
			scale * ns_to_seconds(left_out_ns));
	}
}

void account_print_text(const struct stat_report *report, FILE *stream)
{
	const struct account *account = report->account;

	print_events(report, stream);
	print_flop_rate(&account->operations, stream);
	if (mix_total(&account->mix) == 0)
		return;
	print_activity(report, stream);
	print_functions(report, stream);
	print_mix(&account->mix, stream);
	print_sites(report->snapshot, &account->mix, stream);
	print_processes(report, stream);
}
