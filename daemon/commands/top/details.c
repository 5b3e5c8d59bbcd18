/* Findings, processes and sources in words. */
#include "daemon/commands/top/text.h"

#include "daemon/formats/json/silence.h"

#include <vecmond/text.h>

#include <inttypes.h>
#include <string.h>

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
	return finding->state == STATE_ACTIVE ? severity_names[finding->severity]
					      : state_names[finding->state];
}

void top_format_finding(char line[TOP_LINE_SIZE], const struct finding *finding, uint64_t now_ns)
{
	const struct owner *owner = &finding->owner;
	char age[32];

	format_age(age, sizeof(age), finding->first_seen_ns, now_ns);
	text_format(line, TOP_LINE_SIZE, "%-8s %7s  %s in %s %s", standing(finding), age,
		    owner->command[0] ? owner->command : "A process", owner->workload,
		    finding->summary);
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
	if (finding->silence[0])
		return;
	fputs("Silence\tif it is intended, add this to vecmond.conf and reload:\n", out);
	silence_section(strings, finding, section);
	while (rest)
		describe(out, "", strsep(&rest, "\n"));
}

void top_describe_finding(FILE *out, const struct top_model *model, const struct finding *finding)
{
	fprintf(out, "Finding\t%s, %s: it %s\n", kind_names[finding->kind], standing(finding),
		finding->summary);
	describe_owner(out, &model->strings, &finding->owner);
	if (finding->tid)
		fprintf(out, "Thread\t%u (%s)\n", finding->tid, finding->thread);
	describe_time(out, "Since", finding->first_seen_ns);
	describe_time(out, "Last seen", finding->last_seen_ns);
	describe_site(out, &model->strings, finding->kind == KIND_DIRTY_UPPER ? "Victim" : "Where",
		      &finding->site);
	describe(out, "Build id", string_get(&model->strings, finding->site.build_id));
	for (uint32_t i = 0; i < finding->suspect_count; i++)
		describe_site(out, &model->strings, "Suspect", &finding->suspects[i]);
	describe_evidence(out, &finding->evidence);
	describe(out, "Fix", finding->advice);
	describe(out, "Hidden", model->hidden.reason);
	if (!model->hidden.reason[0])
		describe_silence(out, &model->strings, finding);
}

void top_describe_row(FILE *out, const struct top_model *model, const struct top_row *row)
{
	const char *label = "By class";

	describe_owner(out, &model->strings, &row->owner);
	if (row->owner.pid)
		fprintf(out, "Verdict\t%s, on %" PRIu64 " samples\n",
			row->verdict == VERDICT_UNKNOWN ? "none yet" : verdict_names[row->verdict],
			row->samples);
	fprintf(out, "CPUs\tabout %.2f, of which %.2f in vector code\n", row->cpus,
		row->vector_cpus);
	for (enum instruction_class c = 0; c < CLASS_COUNT; c++)
		if (row->class_shares[c] > 0)
			fprintf(out, "%s\t%5.1f%% %s\n", TAKE(label, ""),
				100 * row->class_shares[c], class_names[c]);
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

		fprintf(out, "%s\t%s %s\n", source->up ? "up" : "DOWN", source_names[i],
			source->backend);
		describe(out, "", source->problem.reason);
		describe(out, "  Fix", source->problem.remedy);
	}
	describe(out, "Scope", model->status.scope_warning);
	describe(out, "Hidden", model->hidden.reason);
}
