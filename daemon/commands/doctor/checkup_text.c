#include "daemon/commands/doctor/checkup.h"
#include "daemon/commands/output.h"

#include <vecmond/text.h>

#include <math.h>
#include <string.h>

#define MARGIN 24

static void print_wrapped(const char *label, const char *text, FILE *stream)
{
	char lead[MARGIN + 8];

	TEXT_FORMAT(lead, "%*s%s", MARGIN, "", label);
	print_paragraph(stream, lead, text);
}

/* if_down says how much it matters. above is the last problem that was printed, or NULL. */
static void print_source(const char *name, const struct source_status *status, const char *if_down,
			 const struct problem *above, FILE *stream)
{
	const struct problem *problem = &status->problem;
	bool same_reason = above && strcmp(problem->reason, above->reason) == 0;
	bool same_remedy = above && strcmp(problem->remedy, above->remedy) == 0;

	fprintf(stream, "  %-*s%s", MARGIN - 2, name, status->up ? "works" : if_down);
	if (status->up && status->backend[0])
		fprintf(stream, " (%s)", status->backend);
	fputc('\n', stream);
	if (problem->reason[0])
		print_wrapped(status->up ? "Note: " : "Why: ",
			      same_reason ? "as above" : problem->reason, stream);
	if (problem->remedy[0] && !(same_reason && same_remedy))
		print_wrapped("Fix: ", same_remedy ? "as above" : problem->remedy, stream);
}

/* Prints those that are up, or the others. Only registers are needed to find faults. */
static void print_sources(const struct source_status sources[], bool up, bool needed, FILE *stream)
{
	const struct problem *above = NULL;

	for (size_t i = 0; i < SOURCE_COUNT; i++) {
		if (sources[i].up != up)
			continue;
		print_source(source_names[i], &sources[i],
			     needed && i == SOURCE_REGISTERS ? "DOES NOT WORK" : "not available",
			     above, stream);
		above = &sources[i].problem;
	}
}

static void print_daemon(const struct checkup *checkup, FILE *stream)
{
	fprintf(stream, "\nThe daemon, run as user %u:\n", checkup->uid);
	print_sources(checkup->daemon, true, false, stream);
	print_source("listen", &checkup->listen, checkup->port_taken ? "in use" : "DOES NOT WORK",
		     NULL, stream);
	print_sources(checkup->daemon, false, checkup->uid == 0, stream);
}

static void print_stat(const struct checkup *checkup, FILE *stream)
{
	fprintf(stream, "\n`vecmond stat`, run as user %u:\n", checkup->uid);
	print_sources(checkup->stat, true, true, stream);
	print_sources(checkup->stat, false, true, stream);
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

static void print_estimate(const struct estimate_proof *proof, FILE *stream)
{
	fputs("\nProof of the estimates: ", stream);
	if (isnan(proof->estimated[OPERATION_FLOPS])) {
		fprintf(stream,
			"none. %u of %u replays of a test loop gave a count.\n"
			"  The host may be too busy, or its timers too slow.\n",
			proof->counted_tries, proof->tries);
		return;
	}
	fprintf(stream, "%s, from %u replays of a loop of known work.\n  %-8s %14s %14s\n",
		estimate_proof_holds(proof) ? "they hold" : "THEY ARE FAR OFF",
		proof->counted_tries, "", "DONE", "ESTIMATED");
	for (unsigned i = 0; i < PROVED_OPERATIONS; i++)
		fprintf(stream, "  %-8s %14.0f %14.0f  %+.1f%%\n", operation_names[i],
			proof->done[i], proof->estimated[i],
			100 * (proof->estimated[i] / proof->done[i] - 1));
	if (proof->counted_flops > 0)
		fprintf(stream,
			"  The counters counted %.0f FLOPs. The estimate differs from that by "
			"%+.1f%%.\n",
			proof->counted_flops,
			100 * (proof->estimated[OPERATION_FLOPS] / proof->counted_flops - 1));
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

static void print_conclusion(const struct checkup *checkup, FILE *stream)
{
	bool caught = checkup->proof.caught, daemon = checkup->daemon[SOURCE_REGISTERS].up;

	if (caught && daemon)
		fputs(checkup->daemon[SOURCE_COUNTERS].up
			      ? "The daemon can find faults and count events here.\n"
			      : "The daemon can find faults here, which needs no hardware "
				"counters.\n",
		      stream);
	fputs(caught ? "`vecmond stat` works: it can find faults in this user's commands.\n"
	      : checkup->stat[SOURCE_REGISTERS].up
		      ? "The sampler starts, but missed a fault that it should have caught.\n"
		      : "`vecmond stat` could not find faults here.\n",
	      stream);
	if (!daemon)
		fputs(checkup->uid ? "The daemon needs more than this user may do. The service "
				     "runs as root:\ntry `sudo vecmond doctor`.\n"
				   : "The daemon could not find faults here.\n",
		      stream);
	if (checkup_has_wrong_counter(checkup))
		fputs("A counter is wrong: check this CPU's event table.\n", stream);
}

void checkup_print_text(const struct checkup *checkup, FILE *stream)
{
	print_conclusion(checkup, stream);
	fprintf(stream, "\nHost: %s, %u CPU%s, Linux %s, perf_event_paranoid %d%s\n",
		checkup->microarch, checkup->cpus, checkup->cpus == 1 ? "" : "s", checkup->kernel,
		checkup->paranoid, checkup->locked_down ? ", in lockdown" : "");
	if (checkup->daemon[SOURCE_REGISTERS].up) {
		print_daemon(checkup, stream);
		print_stat(checkup, stream);
	} else {
		print_stat(checkup, stream);
		print_daemon(checkup, stream);
	}
	print_proof(checkup, stream);
	if (checkup->stat[SOURCE_ESTIMATES].up)
		print_estimate(&checkup->estimate, stream);
	print_checks(checkup, stream);
}
