#include "daemon/commands/doctor/checkup.h"
#include "daemon/commands/output.h"

#include <vecmond/text.h>

#include <string.h>

#define MARGIN 24

static void print_wrapped(const char *label, const char *text, FILE *stream)
{
	char lead[MARGIN + 8];

	TEXT_FORMAT(lead, "%*s%s", MARGIN, "", label);
	print_paragraph(stream, lead, text);
}

/* above is the source on the line before, or NULL. */
static void print_source(const char *name, const struct source_status *status,
			 const struct source_status *above, FILE *stream)
{
	const struct problem *problem = &status->problem;
	bool repeats =
		above && problem->remedy[0] && strcmp(problem->remedy, above->problem.remedy) == 0;

	fprintf(stream, "  %-*s%s", MARGIN - 2, name, status->up ? "works" : "DOES NOT WORK");
	if (status->up && status->backend[0])
		fprintf(stream, " (%s)", status->backend);
	fputc('\n', stream);
	if (problem->reason[0])
		print_wrapped(status->up ? "Note: " : "Why: ", problem->reason, stream);
	if (problem->remedy[0])
		print_wrapped("Fix: ", repeats ? "as above" : problem->remedy, stream);
}

static void print_sources(const struct source_status sources[], FILE *stream)
{
	for (size_t i = 0; i < SOURCE_COUNT; i++)
		print_source(source_names[i], &sources[i], i ? &sources[i - 1] : NULL, stream);
}

static void print_proof(const struct checkup *checkup, FILE *stream)
{
	const struct proof_of_sampling *proof = &checkup->proof;

	fputs("\nProof of the sampler: ", stream);
	if (proof->caught)
		fprintf(stream, "caught a test loop's NaNs in %u of %u samples, at `%s`.\n",
			proof->hits, proof->samples, proof->instruction);
	else if (checkup->stat[SOURCE_REGISTERS].up)
		fprintf(stream, "FAILED. A test loop's NaNs were in only %u of %u samples.\n",
			proof->hits, proof->samples);
	else
		fputs("not possible, as registers cannot be sampled.\n", stream);
}

static void print_check(const struct counter_check *check, FILE *stream)
{
	const struct event_record *event = &check->event;
	char name[96], expected[32];

	TEXT_FORMAT(name, "%s %s %s", event->name, event->precision, event->width);
	fprintf(stream, "  %-22s %-14s ", name, event->pmu);
	if (!check->counted) {
		fprintf(stream, "not counted: %s\n", check->problem.reason);
		return;
	}
	TEXT_FORMAT(expected, "%s%.0f", check->at_least ? ">= " : "", check->expected);
	fprintf(stream, "%-17s %12s %12.0f  %s%s\n", check->loop, expected, check->count,
		check->passed	   ? "ok"
		: check->count > 0 ? "DIFFERS"
				   : "SILENT",
		!check->passed && check->count > 0 && strcmp(event->quality, "exact") != 0
			? " (approximate)"
			: "");
}

static void print_checks(const struct checkup *checkup, FILE *stream)
{
	if (!checkup->check_count)
		return;
	fprintf(stream, "\nCounters against loops of known work:\n  %-22s %-14s %-17s %12s %12s\n",
		"EVENT", "PMU", "LOOP", "EXPECTED", "COUNTED");
	for (size_t i = 0; i < checkup->check_count; i++)
		print_check(&checkup->checks[i], stream);
}

static const char *conclusion(const struct checkup *checkup)
{
	if (!checkup->daemon[SOURCE_REGISTERS].up)
		return checkup->uid ? "As this user the daemon could not find faults. The "
				      "service runs as root: try `sudo vecmond doctor`."
				    : "The daemon could not find faults here.";
	if (!checkup->proof.caught)
		return "The sampler starts, but missed a fault that it should have caught.";
	if (!checkup_is_good(checkup))
		return "The daemon can find faults here, but a counter is wrong: check this CPU's "
		       "event table.";
	return checkup->daemon[SOURCE_COUNTERS].up
		       ? "The daemon can find faults and count events here."
		       : "The daemon can find faults here, which needs no hardware counters.";
}

void checkup_print_text(const struct checkup *checkup, FILE *stream)
{
	fprintf(stream, "Host: %s, %u CPU%s, Linux %s, perf_event_paranoid %d%s\n",
		checkup->microarch, checkup->cpus, checkup->cpus == 1 ? "" : "s", checkup->kernel,
		checkup->paranoid, checkup->locked_down ? ", in lockdown" : "");
	fprintf(stream, "\nThe daemon, run as user %u:\n", checkup->uid);
	print_sources(checkup->daemon, stream);
	print_source("listen", &checkup->listen, NULL, stream);
	fprintf(stream, "\n`vecmond stat`, run as user %u:\n", checkup->uid);
	print_sources(checkup->stat, stream);
	print_proof(checkup, stream);
	print_checks(checkup, stream);
	fprintf(stream, "\n%s\n", conclusion(checkup));
}
