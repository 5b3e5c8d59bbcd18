#include "daemon/analysis/internal.h"

#include "daemon/resolver/resolver.h"
#include "daemon/workloads/workload_names.h"

#include <vecmond/file.h>
#include <vecmond/hash.h>
#include <vecmond/text.h>

#include <errno.h>
#include <fnmatch.h>
#include <poll.h>

/* How long a process may go unsampled before we ask whether it still exists. */
#define SUSPECT_PATIENCE_NS (500 * NS_PER_MS)
#define PATIENCE_NS (3 * NS_PER_S)

/* How long a process stays listed after its last sample. */
#define IDLE_NS (600 * NS_PER_S)
#define GONE_NS (60 * NS_PER_S)
#define GONE_MAX 32

/* With fewer samples, a process is too brief to list once it is gone, or to earn a label. */
#define ESTABLISHED_SAMPLES 10

/* By this age a busy process should have its verdict, even if it shares its CPU. */
#define VERDICT_DUE_NS (20 * NS_PER_S)

#define FINISH_PATIENCE_NS (20 * NS_PER_S)

int analysis_new(const struct analysis_options *options, struct analysis **ret)
{
	CLEANUP(analysis_freep) struct analysis *analysis = calloc(1, sizeof(*analysis));
	char boot_id[40] = "";

	if (!analysis)
		return -ENOMEM;
	analysis->options = *options;
	if (!options->has_ended)
		analysis->options.has_ended = kernel_says_ended;
	process_table_init(&analysis->processes);
	finding_table_init(&analysis->findings, options->listener);
	file_read_short(boot_id, sizeof(boot_id), "/proc/sys/kernel/random/boot_id");
	analysis->boot_hash = hash_string(HASH_START, boot_id);

	int r = resolver_new(&analysis->resolver);
	if (r < 0)
		return r;
	*ret = MOVE(analysis);
	return 0;
}

bool process_matches(const struct process_match *match, const struct owner *owner)
{
	return (!match->workload || fnmatch(match->workload, owner->workload, 0) == 0) &&
	       (!match->command || fnmatch(match->command, owner->command, 0) == 0);
}

/* Works out all that follows from a process's name, its cgroup and the settings. */
static void name_process(struct analysis *analysis, struct process *process)
{
	const struct finding_settings *findings = &analysis->settings->findings;

	TEXT_COPY(process->owner.command, process->identity.command);
	if (!process->gone || !process->owner.workload[0])
		workload_names_lookup(analysis->names, &process->identity, &process->owner);
	process->label = (struct label_hint){ 0 };
	process->thresholds = &findings->thresholds;
	for (size_t i = findings->override_count; i-- > 0;)
		if (process_matches(&findings->overrides[i].match, &process->owner))
			process->thresholds = &findings->overrides[i].thresholds;
}

void analysis_configure(struct analysis *analysis, const struct settings *settings,
			struct workload_names *names)
{
	const struct finding_settings *findings = &settings->findings;
	struct process *process;

	workload_names_free(analysis->names);
	analysis->names = names;
	analysis->settings = settings;
	analysis->penalties = analysis->options.penalties;
	if (findings->denormal_penalty > 0)
		analysis->penalties.denormal = findings->denormal_penalty;
	if (findings->dirty_upper_penalty > 0)
		analysis->penalties.dirty_upper = findings->dirty_upper_penalty;
	analysis->findings.limit = settings->limits.findings;
	label_sets_configure(&analysis->labels, settings->limits.label_sets,
			     settings->http.process_labels);
	TAILQ_FOREACH(process, &analysis->processes.by_age, by_age)
		name_process(analysis, process);
}

/* Makes room for one more process. */
static bool make_room(struct analysis *analysis)
{
	while (analysis->processes.count >= analysis->settings->limits.processes) {
		struct process *spare = process_table_spare(&analysis->processes);

		if (!spare || !spare->gone)
			analysis->overflows[LIMIT_PROCESSES]++;
		if (!spare)
			return false;
		process_remove(&analysis->processes, spare);
	}
	return true;
}

static struct process *process_of(struct analysis *analysis, const struct capture *capture)
{
	const struct task_identity *task = &capture->task;
	struct process *process = process_find(&analysis->processes, task);

	if (!process) {
		process = make_room(analysis) ? process_add(&analysis->processes, capture) : NULL;
		if (!process)
			return NULL;
	} else if (capture->time_ns < process->named_ns + NS_PER_S ||
		   (task->cgroup_id == process->identity.cgroup_id &&
		    strcmp(task->command, process->identity.command) == 0)) {
		return process;
	}
	process->identity = *task;
	process->named_ns = capture->time_ns;
	name_process(analysis, process);
	return process;
}

static struct mix *cpu_mix(struct analysis *analysis, unsigned cpu)
{
	if (cpu >= analysis->cpu_count) {
		struct mix *grown = reallocarray(analysis->cpu_mixes, cpu + 1, sizeof(*grown));
		if (!grown)
			return NULL;
		memset(grown + analysis->cpu_count, 0,
		       (cpu + 1 - analysis->cpu_count) * sizeof(*grown));
		analysis->cpu_mixes = grown;
		analysis->cpu_count = cpu + 1;
	}
	return &analysis->cpu_mixes[cpu];
}

static struct mix *workload_mix(struct analysis *analysis, struct process *process)
{
	bool overflow;
	struct mix *mix = label_sets_find(&analysis->labels, &process->owner,
					  process->samples >= ESTABLISHED_SAMPLES, process->last_ns,
					  &process->label, &overflow);

	if (overflow && !TAKE(process->overflowed_labels, true))
		analysis->overflows[LIMIT_LABEL_SETS]++;
	return mix;
}

static void charge(struct mix *mix, const struct capture *capture, const struct observation *seen)
{
	if (mix)
		mix->ns[seen->class][seen->width] += capture->weight_ns;
}

static bool verdict_is_overdue(const struct process *process)
{
	uint64_t samples = process->rules.past.samples;
	uint64_t needed = process->thresholds->min_samples;

	return samples < needed && samples >= needed / 5 &&
	       process->last_ns > process->first_ns + VERDICT_DUE_NS &&
	       process->load.busy_ns > process->load.span_ns / 10;
}

bool analysis_take(struct analysis *analysis, const struct capture *capture)
{
	struct observation seen = { .class = CLASS_KERNEL };

	if (!capture->in_kernel)
		inspect(capture, &seen);
	charge(cpu_mix(analysis, capture->cpu), capture, &seen);

	struct process *process = process_of(analysis, capture);
	if (!process)
		return false;
	process_charge(&analysis->processes, process, capture, &seen);
	charge(workload_mix(analysis, process), capture, &seen);
	if (capture->in_kernel || process->concluded)
		return false;

	bool wants_burst = process_rules_add(&process->rules, process->thresholds, capture, &seen);
	inquire_about_process(analysis, process);
	return wants_burst || verdict_is_overdue(process);
}

static void judge_process(struct analysis *analysis, struct process *process, uint64_t now_ns)
{
	bool suspect = process_rules_has_symptoms(&process->rules) || process_has_findings(process);

	process_check_gone(process, analysis->options.has_ended,
			   suspect ? SUSPECT_PATIENCE_NS : PATIENCE_NS, now_ns);
	if (process->concluded)
		return;

	/* Its last diagnosis may rest on an answer that is still to come. */
	bool concluding = process->gone && process->questions_open == 0;
	if (concluding) {
		process_rules_conclude(&process->rules, process->thresholds);
		process->concluded = true;
	}
	casework_update(analysis, process, now_ns);
	if (!concluding || for_one_command(analysis))
		return;
	/* Its findings speak for it. Listed without them, it would look healthy. */
	process->ended_sick = process_is_sick(process);
	casework_close(analysis, process);
}

/* gone counts those that were kept although they have ended, the latest first. */
static bool is_forgettable(const struct process *process, uint64_t now_ns, unsigned *gone)
{
	if (process_has_findings(process))
		return false;
	if (!process->concluded)
		return now_ns > process->last_ns + IDLE_NS;
	return process->ended_sick || process->samples < ESTABLISHED_SAMPLES ||
	       now_ns > process->last_ns + GONE_NS || ++*gone > GONE_MAX;
}

static void tidy(struct analysis *analysis, uint64_t now_ns)
{
	uint64_t elapsed_ns = MIN(now_ns - analysis->tidied_ns, PATIENCE_NS);
	uint64_t wall_ns = clock_ns(CLOCK_REALTIME);
	struct process *next = TAILQ_FIRST(&analysis->processes.by_age);
	unsigned gone = 0;

	analysis->tidied_ns = now_ns;
	while (next) {
		struct process *process = next;

		next = TAILQ_NEXT(process, by_age);
		process_fade_load(process, elapsed_ns, now_ns);
		if (!for_one_command(analysis) && is_forgettable(process, now_ns, &gone))
			process_remove(&analysis->processes, process);
	}
	if (for_one_command(analysis))
		return;
	label_sets_expire(&analysis->labels, now_ns);
	finding_table_expire(&analysis->findings, wall_ns);
	baselines_expire(&analysis->baselines, wall_ns / NS_PER_S);
}

void analysis_judge(struct analysis *analysis, uint64_t now_ns)
{
	struct process *process;

	if (analysis->questions_open > 0)
		take_answers(analysis);
	TAILQ_FOREACH(process, &analysis->processes.by_age, by_age)
		judge_process(analysis, process, now_ns);
	inquire_about_hot_sites(analysis, now_ns, false);
	if (now_ns >= analysis->tidied_ns + NS_PER_S / 2)
		tidy(analysis, now_ns);
}

int analysis_fd(const struct analysis *analysis)
{
	return resolver_fd(analysis->resolver);
}

static void await_answers(struct analysis *analysis, uint64_t deadline_ns)
{
	struct pollfd answers = { .fd = analysis_fd(analysis), .events = POLLIN };

	while (analysis->questions_open > 0 && clock_ns(CLOCK_MONOTONIC) < deadline_ns) {
		poll(&answers, 1, 100);
		take_answers(analysis);
	}
}

void analysis_finish(struct analysis *analysis)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC), deadline_ns = now_ns + FINISH_PATIENCE_NS;
	struct process *process;

	inquire_about_hot_sites(analysis, now_ns, true);
	await_answers(analysis, deadline_ns);
	TAILQ_FOREACH(process, &analysis->processes.by_age, by_age) {
		process->gone = true;
		process->questions_open = 0;
		judge_process(analysis, process, process->last_ns);
	}
	await_answers(analysis, deadline_ns + FINISH_PATIENCE_NS);
}

const struct mix *analysis_cpu_mix(const struct analysis *analysis, unsigned cpu)
{
	return cpu < analysis->cpu_count ? &analysis->cpu_mixes[cpu] : NULL;
}

struct finding_table *analysis_findings(struct analysis *analysis)
{
	return &analysis->findings;
}

struct baselines *analysis_baselines(struct analysis *analysis)
{
	return &analysis->baselines;
}

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	resolver_free(analysis->resolver);
	workload_names_free(analysis->names);
	process_table_done(&analysis->processes);
	label_sets_done(&analysis->labels);
	baselines_done(&analysis->baselines);
	finding_table_done(&analysis->findings);
	report_done(&analysis->report);
	free(analysis->cpu_mixes);
	free(analysis);
}
