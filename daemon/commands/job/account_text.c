#include "daemon/commands/job/account_text.h"

#include "daemon/commands/output.h"

#include <vecmond/text.h>

#include <math.h>

#define NOTE_SIZE 1024

/* A smaller part would be shown as 0%. */
#define SHARE_SHOWN 0.005

struct unit {
	double from_seconds;
	double seconds;
	const char *brief;
	const char *whole;
};

static const struct unit units[] = {
	{ 7200, 3600, "h", "hours" },
	{ 120, 60, "min", "minutes" },
	{ 0, 1, "s", "seconds" },
};

static const struct {
	enum activity activity;
	const char *name;
} rows[] = {
	{ ACTIVITY_WAITING, "waiting" },    { ACTIVITY_UNOBSERVED, "unobserved" },
	{ ACTIVITY_KERNEL, "kernel" },	    { ACTIVITY_OTHER, "other code" },
	{ ACTIVITY_VECTOR, "vector code" },
};

static const struct unit *unit_for(double seconds)
{
	const struct unit *unit = units;

	while (seconds < unit->from_seconds)
		unit++;
	return unit;
}

static const struct unit *unit_of_account(const struct job_record *job)
{
	return unit_for(job_core_seconds(job, job_given_ns(job)));
}

static double in_unit_of_account(const struct job_record *job, uint64_t ns)
{
	return job_core_seconds(job, ns) / unit_of_account(job)->seconds;
}

void word_span(double seconds, char text[static SPAN_SIZE])
{
	const struct unit *unit = unit_for(seconds);

	text_format(text, SPAN_SIZE, "%.*f %s", unit == units, seconds / unit->seconds,
		    unit->brief);
}

/* Most code gets a few per cent of the peak, and some far less. */
static void word_peak_share(const struct job_record *job, uint64_t ns, char text[static SPAN_SIZE])
{
	double percent = MIN(100 * job->operations.peak_seconds / job_core_seconds(job, ns), 100);

	text_format(text, SPAN_SIZE, "%.*f%%", percent < 0.95, percent);
}

static bool knows_peak(const struct job_record *job)
{
	return !isnan(operations_peak_share(&job->operations));
}

static const char *plural(double count)
{
	return count == 1 ? "" : "s";
}

void word_job_speed(const struct job_record *job, char *text, size_t size)
{
	const struct operations *operations = &job->operations;
	double flops = operations_count(operations, OPERATION_FLOPS);
	char rate[RATE_TEXT_SIZE], share[SPAN_SIZE];

	text[0] = '\0';
	if (!operations_source(operations) || isnan(flops) || !job->elapsed_ns || !job->cpu_ns)
		return;
	word_flop_rate(flops / ns_to_seconds(job->elapsed_ns), rate);
	text_format(text, size, "%s (%s)", rate, operations_source(operations));
	if (!knows_peak(job))
		return;

	word_peak_share(job, job_given_physical_ns(job), share);
	if (job_knows_idle_time(job))
		text_format(text, size, "%s, %s of the peak of its %g core%s", text, share,
			    job->cores, plural(job->cores));
	else
		text_format(text, size, "%s, %s of peak while it ran", text, share);
}

static void print_heading(const struct job_record *job, FILE *stream)
{
	const struct unit *unit = unit_of_account(job);
	const char *so_far = job->ended_ns ? "" : " so far";
	double total = in_unit_of_account(job, job_given_ns(job));
	char elapsed[SPAN_SIZE];

	word_span(ns_to_seconds(job->elapsed_ns), elapsed);
	if (job_knows_idle_time(job))
		fprintf(stream, "Given %g core%s for %s%s: %.1f core-%s\n", job->cores,
			plural(job->cores), elapsed, so_far, total, unit->whole);
	else
		fprintf(stream, "Used %s%.1f CPU %s in %s%s\n", job->cpu_is_exact ? "" : "about ",
			total, unit->whole, elapsed, so_far);
}

static void print_row(const struct job_record *job, const char *name, uint64_t ns, const char *note,
		      FILE *stream)
{
	double share = (double)ns / (double)job_given_ns(job);
	char lead[64];

	if (!(share >= SHARE_SHOWN))
		return;
	TEXT_FORMAT(lead, "  %-11s %7.1f %4.0f%%%s", name, in_unit_of_account(job, ns), 100 * share,
		    note[0] ? "   " : "");
	print_paragraph(stream, lead, note);
}

/* A fleet's record does not say how busy the job was at its busiest. */
static void word_idle_note(const struct job_record *job, char note[static NOTE_SIZE])
{
	double unused = floor(job->cores - job->busiest_cores + SHARE_SHOWN * job->cores);
	double second_threads = job->physical_cores > 0 ? job->cores - job->physical_cores : 0;

	note[0] = '\0';
	if (job->busiest_cores > 0 && unused >= 1)
		text_format(note, NOTE_SIZE, "%g core%s unused even at its busiest", unused,
			    unused == 1 ? " was" : "s were");
	if (second_threads >= 1)
		text_format(note, NOTE_SIZE, "%s%s%g of its cores are second threads of the others",
			    note, note[0] ? "; " : "", second_threads);
}

/* A library's function says little to the owner, so it comes with the line that calls it. */
static void word_function(const struct string_table *strings, const struct hot_function *function,
			  char text[static NOTE_SIZE])
{
	const struct frame *frame = &function->frame;
	char caller[NOTE_SIZE];

	frame_describe(strings, &function->caller, BASE_NAMES, caller, sizeof(caller));
	if (frame->library && frame->function && caller[0])
		text_format(text, NOTE_SIZE, "%s, from %s", string_get(strings, frame->function),
			    caller);
	else
		frame_describe(strings, frame, BASE_NAMES, text, NOTE_SIZE);
}

static void word_activity_note(const struct string_table *strings, const struct job_record *job,
			       enum activity activity, char note[static NOTE_SIZE])
{
	char place[NOTE_SIZE] = "", share[SPAN_SIZE];

	note[0] = '\0';
	if (activity == ACTIVITY_UNOBSERVED)
		return text_copy(note, NOTE_SIZE, "no sample shows what it did");
	if (activity == ACTIVITY_VECTOR && knows_peak(job) && job->activity.ns[activity] > 0) {
		word_peak_share(job, job->activity.ns[activity], share);
		text_format(note, NOTE_SIZE, "at %s of peak", share);
	}
	for (size_t i = 0; i < job->functions.count && !place[0]; i++)
		if (job->functions.items[i].activity == activity && activity != ACTIVITY_KERNEL)
			word_function(strings, &job->functions.items[i], place);
	if (place[0])
		text_format(note, NOTE_SIZE, "%s%smost in %s", note, note[0] ? "; " : "", place);
}

void print_job_account(const struct string_table *strings, const struct job_record *job,
		       FILE *stream)
{
	char note[NOTE_SIZE];

	print_heading(job, stream);
	word_idle_note(job, note);
	print_row(job, "idle", job->idle_ns, note, stream);
	for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
		word_activity_note(strings, job, rows[i].activity, note);
		print_row(job, rows[i].name, job->activity.ns[rows[i].activity], note, stream);
	}
}
