#include "daemon/commands/job/job_text.h"

#include "daemon/commands/output.h"

#include <vecmond/text.h>

#include <stdarg.h>

#define LINE_SIZE 2048
#define WIDTH_SHARE_SHOWN 0.005

struct printer {
	const struct string_table *strings;
	FILE *stream;
};

static const char *const verdict_words[VERDICT_COUNT] = {
	[VERDICT_UNKNOWN] = "not judged: too little of its work was seen",
	[VERDICT_HEALTHY] = "healthy: no fault was found in its arithmetic",
	[VERDICT_SICK] = "sick: its arithmetic had a fault",
};

static const char *const outcome_words[OUTCOME_COUNT] = {
	[OUTCOME_NONE] = "It is still going on",
	[OUTCOME_RECOVERED] = "It recovered",
	[OUTCOME_ENDED] = "It ended that way",
	[OUTCOME_UNOBSERVED] = "Whether it recovered was not seen",
};

PRINTF(3, 4) static void line(const struct printer *out, const char *lead, const char *format, ...)
{
	char head[16], text[LINE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	TEXT_FORMAT(head, "%-9s", lead);
	print_paragraph(out->stream, head, text);
}

static void word_span(uint64_t ns, char text[static 24])
{
	double seconds = ns_to_seconds(ns);

	if (seconds < 120)
		text_format(text, 24, "%.0f s", seconds);
	else if (seconds < 7200)
		text_format(text, 24, "%.0f min", seconds / 60);
	else
		text_format(text, 24, "%.1f h", seconds / 3600);
}

static void print_time(const struct printer *out, const struct job_record *job)
{
	char cpu[24], sick[24], run[24];

	word_span(job->cpu_ns, cpu);
	word_span(job->sick_ns, sick);
	word_span(MAX(job->ended_ns ?: clock_ns(CLOCK_REALTIME), job->started_ns) - job->started_ns,
		  run);
	line(out, "Time", "about %s of CPU time in %s%s%s%s%s", cpu, run,
	     job->ended_ns ? "" : " so far", job->sick_ns ? ", " : "", job->sick_ns ? sick : "",
	     job->sick_ns ? " of it sick" : "");
}

static void print_mix(const struct printer *out, const struct job_record *job)
{
	char text[256] = "";

	for (enum width width = WIDTH_COUNT; job->cpu_ns > 0 && width-- > 0;) {
		double share = (double)job->width_ns[width] / (double)job->cpu_ns;

		if (share >= WIDTH_SHARE_SHOWN)
			TEXT_FORMAT(text, "%s%s%.0f%% %s%s", text, text[0] ? ", " : "", 100 * share,
				    width == WIDTH_NONE ? "other work" : width_names[width],
				    width > WIDTH_SCALAR ? "-bit vectors" : "");
	}
	if (text[0])
		line(out, "Mix", "%s", text);
}

static void print_caller(const struct printer *out, const struct frame *caller)
{
	char place[LINE_SIZE];

	frame_describe(out->strings, caller, FULL_PATHS, place, sizeof(place));
	if (place[0])
		line(out, "Where", "%s", place);
}

static void print_finding(const struct printer *out, const struct job_finding *finding)
{
	const char *lead = finding->severity > SEVERITY_INFO ? "Fault" : "Note";

	if (!finding->summary)
		return line(out, lead, "%s (%s). %s.", kind_names[finding->kind],
			    severity_names[finding->severity], outcome_words[finding->outcome]);

	line(out, lead, "%s %s. %s.", string_get(out->strings, finding->script ?: finding->command),
	     string_get(out->strings, finding->summary), outcome_words[finding->outcome]);
	print_caller(out, &finding->caller);
	if (finding->severity > SEVERITY_INFO)
		line(out, "Advice", "%s", string_get(out->strings, finding->advice));
}

static void print_opportunity(const struct printer *out, const struct opportunity *opportunity)
{
	const char *name = string_get(out->strings, opportunity->function ?: opportunity->object);

	line(out, "Speed",
	     "%.0f%% of its time is in %s%s(%s). A fix makes the job at most %.1f times "
	     "as fast. %s",
	     100 * opportunity->time_share, name, name[0] ? " " : "code ",
	     reason_names[opportunity->reason], opportunity->gain_at_most,
	     string_get(out->strings, opportunity->advice));
	print_caller(out, &opportunity->caller);
}

void job_print(const struct string_table *strings, const struct job_record *job, FILE *stream)
{
	const struct printer out = { strings, stream };

	fprintf(stream, "vecmond: job %s%s%s %s %s\n", string_get(strings, job->job),
		job->user ? " of " : "", string_get(strings, job->user),
		job->ended_ns ? "was" : "is", verdict_words[job->verdict]);
	print_time(&out, job);
	print_mix(&out, job);
	for (size_t i = 0; i < job->finding_count; i++)
		print_finding(&out, &job->findings[i]);
	if (job->opportunities.count > 0)
		print_opportunity(&out, &job->opportunities.items[0]);
	if (job->uid == UID_UNKNOWN)
		line(&out, "",
		     "Only its owner and administrators get names, and only at localhost.");
}
