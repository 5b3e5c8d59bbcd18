#include "daemon/commands/output.h"
#include "daemon/commands/stat/account_text.h"
#include "daemon/commands/stat/changes_report.h"
#include "daemon/commands/stat/origin_report.h"
#include "daemon/commands/stat/report.h"
#include "daemon/commands/stat/stack_text.h"
#include "daemon/profiles/opportunities.h"

#include <vecmond/text.h>

#include <inttypes.h>

static void print_item(const char *label, const char *text, FILE *stream)
{
	char lead[16];

	TEXT_FORMAT(lead, "    %-10s", label);
	if (*text)
		print_paragraph(stream, lead, text);
}

/* That a program uses AVX-512 is news on a host, but the report shows it already. */
static bool is_worth_printing(const struct finding *finding)
{
	return finding->kind != KIND_AVX512 || finding->severity > SEVERITY_INFO;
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

		word_gain(each, text);
		fprintf(stream, "\n%s%s: %s, %.0f%% of the time\n",
			text[0] ? "Opportunity, " : "No easy gain", text,
			reason_names[each->reason], 100 * each->time_share);
		frame_describe(strings, &each->caller, FULL_PATHS, text, sizeof(text));
		print_item("Caller", frame_is_known(&each->caller) ? text : "", stream);
		TEXT_FORMAT(text, "%s%s%s", string_get(strings, each->function),
			    each->function && *object ? " in " : "", object);
		print_item("Where", text, stream);
		word_bound(each, text);
		print_item("Limit", text, stream);
		print_item("Advice", string_get(strings, each->advice), stream);
	}
}

void report_print_text(const struct stat_report *report, FILE *stream)
{
	const struct snapshot *snapshot = report->snapshot;

	account_print_text(report, stream);
	if (report->comparison)
		comparison_print_text(report->comparison, stream);
	for (size_t i = 0; i < snapshot->finding_count; i++)
		if (is_worth_printing(&snapshot->findings[i]))
			print_finding(&snapshot->strings, &snapshot->findings[i], stream);
	print_verdict(report, stream);
	if (report->births)
		origin_print_text(report->births, snapshot, stream);
	print_opportunities(snapshot, stream);
}
