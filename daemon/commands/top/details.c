/* The host, findings, processes and sources in words. */
#include "daemon/commands/top/text.h"

#include "daemon/commands/output.h"
#include "daemon/formats/json/silence.h"

#include <vecmond/text.h>

#include <inttypes.h>
#include <math.h>
#include <string.h>

void top_format_arithmetic(char line[TOP_LINE_SIZE], const struct top_model *model)
{
	const struct top_arithmetic *host = &model->arithmetic;
	char rate[RATE_TEXT_SIZE];

	line[0] = '\0';
	if (isnan(host->flops_per_second))
		return;
	word_flop_rate(host->flops_per_second, rate);
	text_format(line, TOP_LINE_SIZE, "%s (%s)", rate, host->source);
	if (!isnan(host->peak_share))
		text_format(line, TOP_LINE_SIZE, "%s, %.0f%% of the busy cores' peak", line,
			    100 * host->peak_share);
}

static void format_age(char *text, size_t size, uint64_t then_ns, uint64_t now_ns)
{
	uint64_t seconds = (now_ns - MIN(then_ns, now_ns)) / NS_PER_S;

	if (seconds < 120)
		snprintf(text, size, "%" PRIu64 " s", seconds);
	else if (seconds < 7200)
		snprintf(text, size, "%" PRIu64 " min", seconds / 60);
	else
		snprintf(text, size, "%" PRIu64 " h", seconds / 3600);
}

static const char *standing(const struct finding *finding)
{
	if (finding->state == STATE_RESOLVED && finding->outcome != OUTCOME_NONE)
		return outcome_names[finding->outcome];
	return finding->state == STATE_ACTIVE ? severity_names[finding->severity]
					      : state_names[finding->state];
}

/* As "ml's train.py in job 81 is computing NaNs", as far as this client knows. */
static void format_sentence(char text[TOP_LINE_SIZE], const struct string_table *strings,
			    const struct finding *finding)
{
	const struct owner *owner = &finding->owner;
	const char *program = owner->script ? string_get(strings, owner->script) : owner->command;
	bool over = finding->state == STATE_RESOLVED;
	char plain[64];

	if (!program[0])
		program = owner->user ? "process" : "A process";
	TEXT_FORMAT(plain, "%s a finding: %s", over ? "had" : "has", kind_names[finding->kind]);
	text_format(text, TOP_LINE_SIZE, "%s%s%s in %s%s %s", string_get(strings, owner->user),
		    owner->user ? "'s " : "", program, owner->job ? "job " : "",
		    owner->job ? string_get(strings, owner->job) : owner->workload,
		    over || !finding->summary[0] ? plain : finding->summary);
}

void top_format_finding(char line[TOP_LINE_SIZE], const struct top_model *model,
			const struct finding *finding)
{
	char age[32], sentence[TOP_LINE_SIZE];

	format_age(age, sizeof(age), finding->first_seen_ns, model->status.time_ns);
	format_sentence(sentence, &model->strings, finding);
	text_format(line, TOP_LINE_SIZE, "%-10s %7s  %s", standing(finding), age, sentence);
}

/* Leaves out what is unknown. */
static void describe(FILE *out, const char *label, const char *text)
{
	if (text[0])
		fprintf(out, "%s\t%s\n", label, text);
}

static void describe_time(FILE *out, const char *label, uint64_t time_ns)
{
	time_t seconds = (time_t)(time_ns / NS_PER_S);
	char text[64] = "";
	struct tm fields;

	if (time_ns && localtime_r(&seconds, &fields))
		strftime(text, sizeof(text), "%F %T %Z", &fields);
	describe(out, label, text);
}

static void describe_owner(FILE *out, const struct string_table *strings, const struct owner *owner)
{
	describe(out, "User", string_get(strings, owner->user));
	describe(out, "Job", string_get(strings, owner->job));
	describe(out, "Script", string_get(strings, owner->script));
	describe(out, "Command", owner->command);
	if (owner->pid)
		fprintf(out, "Pid\t%u\n", owner->pid);
	describe(out, "Program", string_get(strings, owner->executable));
	describe(out, "Workload", owner->workload);
	describe(out, "Cgroup", string_get(strings, owner->workload_id));
}

static void describe_site(FILE *out, const struct string_table *strings, const char *label,
			  const struct site *site)
{
	char text[TOP_LINE_SIZE];

	site_describe(strings, site, FULL_PATHS, text, sizeof(text));
	describe(out, label, text);
	describe(out, "", string_get(strings, site->instruction));
}

static void describe_frame(FILE *out, const struct string_table *strings, const char *label,
			   const struct frame *frame, enum path_style style)
{
	char text[TOP_LINE_SIZE];

	frame_describe(strings, frame, style, text, sizeof(text));
	if (frame_is_known(frame))
		fprintf(out, "%s\t%s%s\n", label, text, frame->guessed ? " (guessed)" : "");
}

/* Of a run of frames in libraries, only the ends are named. */
static void describe_stack(FILE *out, const struct string_table *strings,
			   const struct call_stack *stack)
{
	struct frame frames[STACK_FRAMES_MAX];
	size_t count = stack_get(strings, stack->frames, frames);
	const char *label = "Stack";

	for (size_t i = 0; i < count; i++) {
		size_t run = 0;

		while (i + run < count && frames[i + run].library)
			run++;
		describe_frame(out, strings, TAKE(label, ""), &frames[i], BASE_NAMES);
		if (run > 3) {
			fprintf(out, "\t... %zu library frames\n", run - 2);
			i += run - 2;
		}
	}
	if (count > 0 && !stack->complete)
		describe(out, "", "... cut short: the earlier calls are not known");
	describe(out, label, string_get(strings, stack->note));
}

static void describe_opportunity(FILE *out, const struct string_table *strings,
				 const struct opportunity *opportunity)
{
	const struct frame place = { .function = opportunity->function,
				     .object = opportunity->object };
	char text[GAIN_TEXT_SIZE];

	fprintf(out, "\t\nSpeed\t%s, %.0f%% of its time\n", reason_names[opportunity->reason],
		100 * opportunity->time_share);
	describe_frame(out, strings, "  In", &place, BASE_NAMES);
	describe_frame(out, strings, "  From", &opportunity->caller, FULL_PATHS);
	word_bound(opportunity, text);
	describe(out, "  Limit", text);
	word_gain(opportunity, text);
	describe(out, text[0] ? "  Try" : "  Note", string_get(strings, opportunity->advice));
	describe(out, "  Gain", text);
}

static void describe_evidence(FILE *out, const struct evidence *evidence)
{
	if (evidence->hits)
		fprintf(out,
			"How sure\tseen in %" PRIu64 " of %" PRIu64 " samples that could show it\n",
			evidence->hits,
			evidence->eligible ? evidence->eligible : evidence->samples);
	else if (evidence->samples)
		fprintf(out, "How sure\tjudged on %" PRIu64 " samples\n", evidence->samples);
	if (evidence->lane_share > 0)
		fprintf(out, "\t%.3g%% of the %s lanes checked\n", 100 * evidence->lane_share,
			element_names[evidence->element]);
	if (evidence->time_share > 0)
		fprintf(out, "\t%.3g%% of its time\n", 100 * evidence->time_share);
	describe(out, "Was", evidence->before);
	describe(out, "Is", evidence->after);
	if (evidence->slowdown > 0)
		fprintf(out, "Slowdown\tabout %.1fx\n", evidence->slowdown);
}

static void describe_silence(FILE *out, const struct string_table *strings,
			     const struct finding *finding)
{
	char section[SILENCE_SECTION_SIZE], *rest = section;

	describe(out, "Muted by", finding->silence);
	if (finding->state != STATE_ACTIVE)
		return;
	fputs("Silence\tif it is intended, add this to vecmond.conf and reload:\n", out);
	silence_section(strings, finding, section);
	while (rest)
		describe(out, "", strsep(&rest, "\n"));
}

void top_describe_finding(FILE *out, const struct top_model *model, const struct finding *finding)
{
	char sentence[TOP_LINE_SIZE];

	format_sentence(sentence, &model->strings, finding);
	fprintf(out, "Finding\t%s: %s\n", standing(finding), sentence);
	describe_time(out, "Since", finding->first_seen_ns);
	if (!finding->id[0]) {
		describe(out, "Hidden", "The rest is shown to its owner and to administrators.");
		return;
	}
	describe_time(out, "Last seen", finding->last_seen_ns);
	describe_frame(out, &model->strings, "Your code", &finding->stack.caller, FULL_PATHS);
	describe_site(out, &model->strings,
		      finding->kind == KIND_DIRTY_UPPER ? "Victim" : "Seen in", &finding->site);
	for (uint32_t i = 0; i < finding->suspect_count; i++)
		describe_site(out, &model->strings, "Suspect", &finding->suspects[i]);
	describe(out, "Fix", finding->advice);
	describe_stack(out, &model->strings, &finding->stack);
	describe_evidence(out, &finding->evidence);
	describe_silence(out, &model->strings, finding);
	fputs("\t\n", out);
	describe_owner(out, &model->strings, &finding->owner);
	if (finding->tid)
		fprintf(out, "Thread\t%u (%s)\n", finding->tid, finding->thread);
	if (finding->processes > 1)
		fprintf(out, "One of\t%u processes\n", finding->processes);
	describe(out, "Build id", string_get(&model->strings, finding->site.build_id));
}

static void describe_account(FILE *out, const struct top_row *row)
{
	const struct operations *operations = &row->operations;
	uint64_t total_ns = activity_time_total(&row->activity);
	const char *label = "Time";
	char rate[RATE_TEXT_SIZE];

	if (!operations_reason(operations)) {
		word_flop_rate(operations_flops_per_cpu_second(operations), rate);
		fprintf(out, "Arithmetic\t%s on a core (%s)\n", rate,
			operations_source(operations));
	}
	for (enum activity activity = 0; activity < ACTIVITY_COUNT; activity++)
		if (row->activity.ns[activity] > 0)
			fprintf(out, "%s\t%5.1f%% %s\n", TAKE(label, ""),
				100 * (double)row->activity.ns[activity] / (double)total_ns,
				activity_names[activity]);
}

static void describe_functions(FILE *out, const struct string_table *strings,
			       const struct hot_functions *functions)
{
	if (functions->count > 0)
		fputs("\t\nHottest\tfunctions, by share of its time:\n", out);
	for (const struct hot_function *each = functions->items;
	     each < functions->items + functions->count; each++) {
		char place[TOP_LINE_SIZE], rate[RATE_TEXT_SIZE] = "";

		frame_describe(strings, &each->frame, BASE_NAMES, place, sizeof(place));
		if (each->flops_per_cpu_second > 0)
			word_flop_rate(each->flops_per_cpu_second, rate);
		fprintf(out, "%8.1f%%\t%s, %s%s%s\n", 100 * each->time_share, place,
			activity_names[each->activity], rate[0] ? ", about " : "", rate);
	}
}

void top_describe_row(FILE *out, const struct top_model *model, const struct top_row *row)
{
	const char *label = "By class";

	describe_owner(out, &model->strings, &row->owner);
	if (row->owner.pid)
		fprintf(out, "Verdict\t%s (%" PRIu64 " samples)\n", top_row_verdict(row),
			row->samples);
	if (!row->exited)
		fprintf(out, "CPUs now\tabout %.2f, of which %.2f in vector code\n", row->cpus,
			row->vector_cpus);
	describe_account(out, row);
	for (enum instruction_class c = 0; c < CLASS_COUNT; c++)
		if (row->class_shares[c] > 0)
			fprintf(out, "%s\t%5.1f%% %s\n", TAKE(label, ""),
				100 * row->class_shares[c], class_names[c]);
	for (uint32_t i = 0; i < row->opportunities.count; i++)
		describe_opportunity(out, &model->strings, &row->opportunities.items[i]);
	describe_functions(out, &model->strings, &row->functions);
	if (row->site_count > 0)
		fputs("\t\nHottest\tvector sites, by share of its time:\n", out);
	for (size_t i = 0; i < row->site_count; i++) {
		char share[32];

		TEXT_FORMAT(share, "%8.1f%%", 100 * row->sites[i].share);
		describe_site(out, &model->strings, share, &row->sites[i].site);
	}
}

void top_describe_sources(FILE *out, const struct top_model *model)
{
	for (enum source i = 0; i < SOURCE_COUNT; i++) {
		const struct source_status *source = &model->status.sources[i];
		bool shows_backend = source->up && source->backend[0];

		fprintf(out, "%s\t%s%s%s\n", source->up ? "up" : "DOWN", source_names[i],
			shows_backend ? ", through " : "", shows_backend ? source->backend : "");
		describe(out, "", source->problem.reason);
		describe(out, "  Fix", source->problem.remedy);
	}
	describe(out, "Scope", model->status.scope_warning);
	describe(out, "Hidden", model->hidden.reason);
}
