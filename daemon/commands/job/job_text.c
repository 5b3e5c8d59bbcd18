#include "daemon/commands/job/job_text.h"

#include "daemon/commands/job/account_text.h"
#include "daemon/commands/output.h"

#include <vecmond/text.h>

#include <stdarg.h>

#define LINE_SIZE 2048
#define WIDTH_SHARE_SHOWN 0.005
#define FUNCTIONS_SHOWN 3
#define FUNCTION_SHARE_SHOWN 0.05
#define OPPORTUNITIES_SHOWN 2

struct printer {
	const struct string_table *strings;
	FILE *stream;
};

static const char *const outcome_words[OUTCOME_COUNT] = {
	[OUTCOME_NONE] = "It is still going on",
	[OUTCOME_RECOVERED] = "It recovered",
	[OUTCOME_ENDED] = "It ended that way",
	[OUTCOME_UNOBSERVED] = "Whether it recovered was not seen",
};

void job_line(FILE *stream, const char *lead, const char *format, ...)
{
	char head[16], text[LINE_SIZE];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	TEXT_FORMAT(head, "%-9s", lead);
	print_paragraph(stream, head, text);
}

static bool has_fault(const struct job_record *job, enum finding_kind kind)
{
	for (size_t i = 0; i < job->finding_count; i++)
		if (job->findings[i].kind == kind && job->findings[i].severity > SEVERITY_INFO)
			return true;
	return false;
}

static bool may_have_wrong_results(const struct job_record *job)
{
	return has_fault(job, KIND_NAN) || has_fault(job, KIND_INF) || has_fault(job, KIND_FP_MODE);
}

static bool is_only_slow(const struct job_record *job)
{
	return (has_fault(job, KIND_FALLBACK) || has_fault(job, KIND_DIRTY_UPPER) ||
		has_fault(job, KIND_DENORMAL)) &&
	       !may_have_wrong_results(job);
}

/* Owners take "healthy" to mean "runs well", which it does not. */
static const char *verdict_words(const struct job_record *job)
{
	if (job->verdict == VERDICT_UNKNOWN)
		return "not judged for faults: too little of its work was seen";
	if (job->verdict == VERDICT_HEALTHY)
		return job->ended_ns ? "no fault" : "no fault so far";
	if (is_only_slow(job))
		return "slow, with no sign of wrong results";
	if (has_fault(job, KIND_AVX512) && !may_have_wrong_results(job))
		return "it used AVX-512, which this site forbids";
	return "sick: its arithmetic had a fault";
}

static void print_title(const struct printer *out, const struct job_record *job)
{
	char speed[LINE_SIZE];

	word_job_speed(job, speed, sizeof(speed));
	fprintf(out->stream, "job %s%s%s: %s%s%s\n", string_get(out->strings, job->job),
		job->user ? " of " : "", string_get(out->strings, job->user), verdict_words(job),
		speed[0] ? ". " : "", speed);
}

static void print_sick_time(const struct printer *out, const struct job_record *job)
{
	char cpu[SPAN_SIZE], sick[SPAN_SIZE];

	if (job->sick_ns == 0 || job->cpu_ns == 0)
		return;
	word_span(job_core_seconds(job, job->cpu_ns), cpu);
	word_span(job_core_seconds(job, job->sick_ns), sick);
	job_line(out->stream, is_only_slow(job) ? "Slow" : "Sick",
		 "for about %s of its %s of CPU time, or %.0f%%", sick, cpu,
		 100 * (double)job->sick_ns / (double)job->cpu_ns);
}

static void print_functions(const struct printer *out, const struct hot_functions *functions)
{
	const char *lead = "Hottest";

	for (size_t i = 0; i < MIN(functions->count, FUNCTIONS_SHOWN); i++) {
		const struct hot_function *function = &functions->items[i];
		char place[LINE_SIZE], rate[RATE_TEXT_SIZE];

		frame_describe(out->strings, &function->frame, BASE_NAMES, place, sizeof(place));
		if (!place[0] || function->time_share < FUNCTION_SHARE_SHOWN)
			continue;
		word_flop_rate(function->flops_per_cpu_second, rate);
		if (function->flops_per_cpu_second > 0)
			TEXT_FORMAT(place, "%s, at %s on a core", place, rate);
		job_line(out->stream, lead, "%.0f%% %s", 100 * function->time_share, place);
		lead = "";
	}
}

static void print_mix(const struct printer *out, const struct job_record *job)
{
	char text[256] = "";
	uint64_t sampled_ns = 0;

	for (enum width width = 0; width < WIDTH_COUNT; width++)
		sampled_ns += job->width_ns[width];
	for (enum width width = WIDTH_COUNT; sampled_ns > 0 && width-- > 0;) {
		double share = (double)job->width_ns[width] / (double)sampled_ns;

		if (share >= WIDTH_SHARE_SHOWN)
			TEXT_FORMAT(text, "%s%s%.0f%% %s%s", text, text[0] ? ", " : "", 100 * share,
				    width == WIDTH_NONE ? "other work" : width_names[width],
				    width > WIDTH_SCALAR ? "-bit vectors" : "");
	}
	if (text[0])
		job_line(out->stream, "Mix", "%s", text);
}

static void print_caller(const struct printer *out, const struct frame *caller)
{
	char place[LINE_SIZE];

	frame_describe(out->strings, caller, FULL_PATHS, place, sizeof(place));
	if (place[0])
		job_line(out->stream, "Where", "%s", place);
}

static void print_finding(const struct printer *out, const struct job_finding *finding)
{
	const char *lead = finding->severity > SEVERITY_INFO ? "Fault" : "Note";
	const char *silenced = finding->silenced ? " It was silenced." : "";

	if (!finding->summary)
		return job_line(out->stream, lead, "%s (%s). %s.%s", kind_names[finding->kind],
				severity_names[finding->severity], outcome_words[finding->outcome],
				silenced);

	job_line(out->stream, lead, "%s %s. %s.%s",
		 string_get(out->strings, finding->script ?: finding->command),
		 string_get(out->strings, finding->summary), outcome_words[finding->outcome],
		 silenced);
	print_caller(out, &finding->caller);
	if (finding->severity > SEVERITY_INFO)
		job_line(out->stream, "Advice", "%s", string_get(out->strings, finding->advice));
}

static void print_opportunity(const struct printer *out, const struct opportunity *opportunity)
{
	const char *name = string_get(out->strings, opportunity->function ?: opportunity->object);
	const char *advice = string_get(out->strings, opportunity->advice);
	const char *reason = reason_names[opportunity->reason];
	double percent = 100 * opportunity->time_share;
	char gain[GAIN_TEXT_SIZE];

	word_gain(opportunity, gain);
	if (opportunity->reason == REASON_IDLE_CORES)
		job_line(out->stream, "Speed", "%.0f%% of what it was given went unused (%s). %s",
			 percent, reason, advice);
	else if (reason_is_waiting(opportunity->reason))
		job_line(out->stream, "Speed", "%.0f%% of its CPU time is waiting%s%s (%s). %s",
			 percent, name[0] ? " in " : "", name, reason, advice);
	else
		job_line(out->stream, "Speed", "%.0f%% of its time is in %s (%s). %s%s%s%s",
			 percent, name[0] ? name : "code", reason,
			 gain[0] ? "A fix makes the job " : "", gain, gain[0] ? ". " : "", advice);
	print_caller(out, &opportunity->caller);
}

/* A slow library is both a finding and an opportunity, with the same advice. */
static void print_opportunities(const struct printer *out, const struct job_record *job)
{
	for (size_t i = 0; i < MIN(job->opportunities.count, OPPORTUNITIES_SHOWN); i++)
		if (job->opportunities.items[i].reason != REASON_SLOW_LIBRARY ||
		    !has_fault(job, KIND_FALLBACK))
			print_opportunity(out, &job->opportunities.items[i]);
}

void job_print(const struct string_table *strings, const struct job_record *job, FILE *stream)
{
	const struct printer out = { strings, stream };

	print_title(&out, job);
	print_job_account(strings, job, stream);
	print_functions(&out, &job->functions);
	print_mix(&out, job);
	print_sick_time(&out, job);
	for (size_t i = 0; i < job->finding_count; i++)
		print_finding(&out, &job->findings[i]);
	print_opportunities(&out, job);
}
