#include "daemon/commands/output.h"
#include "daemon/commands/stat/origin_report.h"
#include "daemon/commands/stat/report.h"
#include "daemon/commands/stat/stack_text.h"
#include "daemon/profiles/opportunities.h"

#include <vecmond/text.h>

#include <inttypes.h>
#include <string.h>

#define PROCESSES_SHOWN 10
#define SITES_SHOWN 6
#define LEAST_SHARE 0.005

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

static void print_count(const struct task_count *count, const char *last_reason, FILE *stream)
{
	const struct event_record *event = &count->event;
	char value[48] = "<not supported>", name[128], note[sizeof(count->reason)] = "";

	TEXT_COPY(name, event->name);
	if (event->precision[0])
		TEXT_FORMAT(name, "%s (%s, %s)", name, event->precision, event->width);

	if (!count->counted)
		TEXT_COPY(note,
			  strcmp(count->reason, last_reason) == 0 ? "(the same)" : count->reason);
	else if (strcmp(event->unit, "nanoseconds") == 0)
		TEXT_FORMAT(value, "%.2f msec", count->value / (double)NS_PER_MS);
	else
		group_digits(count->value, value, sizeof(value));
	if (count->counted && count->coverage < 0.99995)
		TEXT_FORMAT(note, "(scaled from %.2f%%)", 100 * count->coverage);
	if (count->counted && count->reason[0])
		TEXT_FORMAT(note, "%s%s(%s)", note, note[0] ? " " : "", count->reason);
	fprintf(stream, "%20s  %-*s%s\n", value, note[0] ? (int)MAX(18, strlen(name) + 2) : 0, name,
		note);
}

static void print_counts(const struct stat_report *report, FILE *stream)
{
	const char *last_reason = "";

	fprintf(stream, "\nCounters for %s:\n", report->subject);
	for (size_t i = 0; i < report->count_count; i++)
		if (report->counts[i].counted || report->events_chosen)
			print_count(&report->counts[i], TAKE(last_reason, report->counts[i].reason),
				    stream);
	fprintf(stream, "%20.3f  seconds elapsed\n", ns_to_seconds(report->elapsed_ns));
}

static void print_mix(const struct snapshot *snapshot, FILE *stream)
{
	struct mix mix = report_mix(snapshot);
	double total = (double)mix_total(&mix);

	if (total == 0)
		return;
	fprintf(stream, "\nTime by instruction, estimated from samples (%s):\n",
		snapshot->status.sources[SOURCE_INSTRUCTIONS].backend);
	for (enum instruction_class c = 0; c < CLASS_COUNT; c++)
		for (enum width width = 0; width < WIDTH_COUNT; width++) {
			double share = (double)mix.ns[c][width] / total;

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

static void print_sites(const struct snapshot *snapshot, FILE *stream)
{
	struct mix mix = report_mix(snapshot);
	uint32_t shown[PROCESSES_SHOWN] = { 0 };
	char text[512];
	double ns = 0;

	for (int i = 0; i < SITES_SHOWN; i++) {
		const struct hot_site_record *hot = next_hottest(snapshot, shown, &ns);
		if (!hot || ns < LEAST_SHARE * (double)mix_total(&mix))
			break;
		if (i == 0)
			fputs("\nHottest vector sites:\n", stream);
		site_describe(&snapshot->strings, &hot->site, BASE_NAMES, text, sizeof(text));
		fprintf(stream, "%8.1f%%  %s: %s\n", 100 * ns / (double)mix_total(&mix), text,
			string_get(&snapshot->strings, hot->site.instruction));
	}
}

static void print_processes(const struct snapshot *snapshot, FILE *stream)
{
	if (snapshot->process_count < 2)
		return;
	fprintf(stream, "\n%9s  %-16s %8s %7s  %s\n", "Pid", "Command", "Samples", "Vector",
		"Verdict");
	for (size_t i = 0; i < MIN(snapshot->process_count, PROCESSES_SHOWN); i++) {
		const struct process_record *process = &snapshot->processes[i];

		fprintf(stream, "%9u  %-16s %8" PRIu64 " %6.1f%%  %s\n", process->owner.pid,
			process->owner.command, process->samples,
			100 * (double)mix_of_vector_unit(&process->mix) /
				(double)MAX(mix_total(&process->mix), 1),
			process->verdict == VERDICT_UNKNOWN ? "too few samples"
							    : verdict_names[process->verdict]);
	}
	if (snapshot->process_count > PROCESSES_SHOWN)
		fprintf(stream, "%9s  and %zu more\n", "",
			snapshot->process_count - PROCESSES_SHOWN);
}

static void print_item(const char *label, const char *text, FILE *stream)
{
	char lead[16];

	TEXT_FORMAT(lead, "    %-10s", label);
	if (*text)
		print_paragraph(stream, lead, text);
}

static void print_finding(const struct string_table *strings, const struct finding *finding,
			  FILE *stream)
{
	char text[640];

	fprintf(stream, "\n%s %s%s%s: %s (pid %u, thread %u)\n", severity_names[finding->severity],
		kind_names[finding->kind], finding->silence[0] ? ", silenced" : "",
		finding->state == STATE_RESOLVED ? ", ended" : "", finding->owner.command,
		finding->owner.pid, finding->tid);
	if (frame_is_known(&finding->stack.caller)) {
		frame_describe(strings, &finding->stack.caller, FULL_PATHS, text, sizeof(text));
		print_item("Caller", text, stream);
	}
	TEXT_FORMAT(text, "%s %s", finding->owner.command, finding->summary);
	print_item("What", text, stream);
	site_describe(strings, &finding->site, FULL_PATHS, text, sizeof(text));
	print_item("Where", text, stream);
	print_item("", string_get(strings, finding->site.instruction), stream);
	stack_print(strings, &finding->stack, "    Stack     ", stream);
	for (unsigned i = 0; i < finding->suspect_count; i++) {
		site_describe(strings, &finding->suspects[i], FULL_PATHS, text, sizeof(text));
		print_item("Suspect", text, stream);
	}
	TEXT_FORMAT(text, "%" PRIu64 " hits in %" PRIu64 " eligible samples of %" PRIu64,
		    finding->evidence.hits, finding->evidence.eligible, finding->evidence.samples);
	print_item("Evidence", text, stream);
	print_item("Advice", finding->advice, stream);
}

/* Not "healthy", which an owner would read as "runs well" even above a list of what is slow. */
static void print_verdict(const struct stat_report *report, FILE *stream)
{
	const struct snapshot *snapshot = report->snapshot;
	const struct source_status *registers = &snapshot->status.sources[SOURCE_REGISTERS];
	struct run_verdict verdict = report_verdict(report);
	uint64_t samples = 0;

	for (size_t i = 0; i < snapshot->process_count; i++)
		samples += snapshot->processes[i].samples;
	if (verdict.verdict == VERDICT_HEALTHY)
		fputs("\nVerdict: no fault found", stream);
	else
		fprintf(stream, "\nVerdict: %s, %s", verdict_names[verdict.verdict],
			verdict.reason);
	fprintf(stream, " (%" PRIu64 " register samples)\n", samples);
	if (!registers->up) {
		print_item("Cause", registers->problem.reason, stream);
		print_item("Fix", registers->problem.remedy, stream);
	}
}

static void print_opportunities(const struct snapshot *snapshot, FILE *stream)
{
	const struct string_table *strings = &snapshot->strings;
	struct opportunities all = opportunities_of_all(snapshot);
	char text[640];

	for (const struct opportunity *each = all.items; each < all.items + all.count; each++) {
		const char *object = text_base_name(string_get(strings, each->object));

		fprintf(stream,
			"\nOpportunity, at most %.2f times as fast: %s, %.0f%% of the time\n",
			each->gain_at_most, reason_names[each->reason], 100 * each->time_share);
		frame_describe(strings, &each->caller, FULL_PATHS, text, sizeof(text));
		print_item("Caller", frame_is_known(&each->caller) ? text : "", stream);
		TEXT_FORMAT(text, "%s%s%s", string_get(strings, each->function),
			    each->function && *object ? " in " : "", object);
		print_item("Where", text, stream);
		print_item("Advice", string_get(strings, each->advice), stream);
	}
}

void report_print_text(const struct stat_report *report, FILE *stream)
{
	const struct snapshot *snapshot = report->snapshot;

	print_counts(report, stream);
	print_mix(snapshot, stream);
	print_sites(snapshot, stream);
	print_processes(snapshot, stream);
	for (size_t i = 0; i < snapshot->finding_count; i++)
		print_finding(&snapshot->strings, &snapshot->findings[i], stream);
	print_verdict(report, stream);
	if (report->births)
		origin_print_text(report->births, snapshot, stream);
	print_opportunities(snapshot, stream);
}
