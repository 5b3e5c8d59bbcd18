#include "daemon/analysis/analysis.h"

#include "daemon/analysis/comparison.h"
#include "daemon/analysis/finding_stack.h"
#include "daemon/analysis/finding_updates.h"
#include "daemon/analysis/snapshot_records.h"
#include "daemon/os/log.h"
#include "daemon/profiles/profiler.h"
#include "daemon/profiles/slow_libraries.h"
#include "daemon/workloads/users.h"
#include "daemon/workloads/workload_names.h"

#include <vecmond/array.h>
#include <vecmond/record.h>
#include <vecmond/text.h>

#include <ctype.h>
#include <errno.h>
#include <string.h>

/* How long a process may go unsampled before we ask whether it still exists. */
#define SUSPECT_PATIENCE_NS (500 * NS_PER_MS)
#define PATIENCE_NS (3 * NS_PER_S)

#define TIDY_PAUSE_NS (500 * NS_PER_MS)

/* How long a process stays listed after its last sample. */
#define IDLE_NS (600 * NS_PER_S)
#define GONE_NS (60 * NS_PER_S)
#define GONE_MAX 32

/* With fewer samples, a process is too brief to list once it is gone, or to earn a label. */
#define ESTABLISHED_SAMPLES 10

/* By this age a busy process should have its verdict, even if it shares its CPU. */
#define VERDICT_DUE_NS (20 * NS_PER_S)

/* The string table may double, and grow by this much more, before it sheds what nothing holds. */
#define STRINGS_SLACK 16384

struct analysis {
	struct analysis_options options;
	const struct settings *settings;
	struct workload_names *names;
	struct lookup_schedule lookups;
	struct finding_updates updates;
	bool ending;

	struct mix *cpu_mixes;
	size_t cpu_count;
	struct process_table processes;
	struct program_list programs;
	struct label_sets labels;
	struct baselines baselines;
	struct finding_table findings;
	struct jobs jobs;
	struct string_table strings;
	size_t strings_held; /* The table's size after it last shed. */
	uint64_t overflows[LIMIT_COUNT];
	uint64_t tidied_ns;
	struct snapshot_records records;
};

int analysis_new(const struct analysis_options *options, struct analysis **ret)
{
	struct analysis *analysis = calloc(1, sizeof(*analysis));

	if (!analysis)
		return -ENOMEM;
	analysis->options = *options;
	analysis->lookups = (struct lookup_schedule){ .asker = options->asker,
						      .names_all = options->name_sites_last };
	analysis->updates = (struct finding_updates){ .table = &analysis->findings,
						      .lookups = &analysis->lookups,
						      .stacks = options->stacks,
						      .boot_hash = options->boot_hash };
	process_table_init(&analysis->processes);
	finding_table_init(&analysis->findings, &analysis->strings, options->listener);
	jobs_init(&analysis->jobs, &analysis->strings, options->on_job_end);
	*ret = analysis;
	return 0;
}

static void choose_thresholds(const struct analysis *analysis, struct process *process)
{
	const struct finding_settings *findings = &analysis->settings->findings;

	process->thresholds = &findings->thresholds;
	for (size_t i = findings->override_count; i-- > 0;)
		if (process_matches(&findings->overrides[i].match, &analysis->strings,
				    &process->owner))
			process->thresholds = &findings->overrides[i].thresholds;
}

static struct program_id id_of(const struct analysis *analysis, const struct process *process)
{
	return program_id_of(process, &analysis->strings, &analysis->settings->findings);
}

static int place(struct analysis *analysis, struct process *process)
{
	return program_place(&analysis->programs, process, id_of(analysis, process));
}

static void name_user(struct analysis *analysis, struct process *process)
{
	char name[USER_NAME_SIZE];

	users_name(analysis->options.users, process->owner.uid, name);
	string_id user = string_intern(&analysis->strings, name);
	if (TAKE(process->owner.user, user) != user)
		choose_thresholds(analysis, process);
}

static void leave_job(struct analysis *analysis, struct process *process)
{
	struct process_record record;

	if (!process->job.job)
		return;
	process_describe(process, process->last_ns, &record);
	jobs_leave(&analysis->jobs, &process->job, &record);
}

static void remove_process(struct analysis *analysis, struct process *process)
{
	leave_job(analysis, process);
	process_remove(&analysis->processes, process);
}

/* Works out all that follows from a process's name, its user, its cgroup and the settings. */
static void name_process(struct analysis *analysis, struct process *process)
{
	struct owner *owner = &process->owner;
	struct workload workload;

	owner->uid = process->identity.uid;
	TEXT_COPY(owner->command, process->identity.command);
	if (!process->gone || !owner->workload[0]) {
		workload_names_find(analysis->names, &process->identity, &workload);
		TEXT_COPY(owner->workload, workload.name);
		owner->workload_id = string_intern(&analysis->strings, workload.cgroup);
		owner->job = string_intern(&analysis->strings, workload.job.id);
		process->provisional = workload.provisional;
		if (jobs_has_moved(&process->job, owner))
			leave_job(analysis, process);
		if (!process->concluded)
			jobs_enter(&analysis->jobs, &process->job, &workload.job, owner);
	}
	process_hand_to(&analysis->processes, process, holder_of(owner->uid, owner->workload));
	process->label = (struct label_hint){ 0 };
	name_user(analysis, process);
	choose_thresholds(analysis, process);
}

void analysis_configure(struct analysis *analysis, const struct settings *settings,
			struct workload_names *names)
{
	const struct finding_settings *findings = &settings->findings;
	struct penalties measured = analysis->options.penalties;
	struct process *process;

	workload_names_free(analysis->names);
	analysis->names = names;
	analysis->settings = settings;
	analysis->lookups.symbols = settings->workloads.symbols;
	analysis->updates.settings = findings;
	analysis->updates.sampling = settings->sampler.enabled;
	analysis->updates.penalties = (struct penalties){
		.denormal = findings->denormal_penalty ?: measured.denormal,
		.dirty_upper = findings->dirty_upper_penalty ?: measured.dirty_upper,
	};
	analysis->findings.limit = settings->limits.findings;
	label_sets_configure(&analysis->labels, settings->limits.label_sets);
	TAILQ_FOREACH(process, &analysis->processes.by_age, by_age) {
		name_process(analysis, process);
		/* New settings may call the whole program something else. It keeps its evidence. */
		if (id_of(analysis, process).content)
			process->program->id = id_of(analysis, process);
	}
	TAILQ_FOREACH(process, &analysis->processes.by_age, by_age)
		place(analysis, process);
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
		log_debug("No room for more processes: dropping %s (pid %u)", spare->owner.command,
			  spare->owner.pid);
		remove_process(analysis, spare);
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
		    task->uid == process->identity.uid &&
		    strcmp(task->command, process->identity.command) == 0)) {
		return process;
	}
	process->identity = *task;
	process->named_ns = capture->time_ns;
	process->awaits_end = analysis->options.saved_run;
	name_process(analysis, process);
	if (place(analysis, process) >= 0)
		return process;
	remove_process(analysis, process);
	return NULL;
}

static void charge(struct mix *mix, const struct capture *capture, const struct observation *seen)
{
	if (mix)
		mix->ns[seen->class][seen->width] += capture->weight_ns;
}

static bool verdict_is_overdue(const struct process *process)
{
	return process->last_ns > process->first_ns + VERDICT_DUE_NS &&
	       process->load.busy_ns > process->load.span_ns / 10 &&
	       process_rules_lack_samples(&process->rules, process->thresholds);
}

bool analysis_take(struct analysis *analysis, const struct capture *capture, struct pursuit *ret)
{
	struct observation seen = { .class = CLASS_KERNEL };

	if (!capture->in_kernel)
		inspect(capture, &seen);
	charge(ARRAY_GROW(analysis->cpu_mixes, analysis->cpu_count, capture->cpu + 1), capture,
	       &seen);

	struct process *process = process_of(analysis, capture);
	if (!process)
		return false;
	process_charge(&analysis->processes, process, capture, &seen);
	process_profile_add(&process->profile, capture, &seen, &analysis->strings);
	profiler_take(analysis->options.profiler, &process->profile, &process->owner, capture,
		      &seen);
	if (label_sets_charge(&analysis->labels, &process->owner,
			      process->samples >= ESTABLISHED_SAMPLES, &process->label, capture,
			      &seen) &&
	    !TAKE(process->overflowed_labels, true))
		analysis->overflows[LIMIT_LABEL_SETS]++;

	bool judged = seen.class < CLASS_KERNEL && !process->concluded;
	bool undecided =
		judged && program_add(process, &(struct sample){ capture, &seen }, &ret->reach);
	finding_stack_take(analysis->options.stacks, process, capture, judged);
	if (!judged)
		return false;
	ret->arithmetic_only = undecided && process_rules_seldom_compute(&process->rules);
	look_up_process(&analysis->lookups, process);
	return undecided || verdict_is_overdue(process) ||
	       (analysis->options.hurry &&
		process->rules.symptoms.past.samples < process->thresholds->min_samples);
}

void analysis_learn(struct analysis *analysis, const struct answer *answer)
{
	struct process *process = process_find(&analysis->processes, &answer->question.task);

	analysis->lookups.open--;
	if (process)
		process_learn(process, answer, &analysis->strings);
	if (process && answer->question.type == QUESTION_PROGRAM) {
		choose_thresholds(analysis, process);
		comparison_begin(process, &analysis->baselines, analysis->options.saved_run);
		place(analysis, process);
	}
	if (answer->question.ticket && answer->question.ticket != TICKET_OF_FUNCTIONS)
		finding_learn(&analysis->updates, answer);
}

void analysis_learn_stack(struct analysis *analysis, uint64_t ticket,
			  const struct named_stack *stack)
{
	const struct sampled_place *place =
		profiler_named(analysis->options.profiler, ticket, stack);
	struct process *process = place ? process_find(&analysis->processes, &place->task) : NULL;

	if (process)
		process_profile_take_stack(&process->profile, &place->location, stack,
					   &analysis->strings);
}

static void judge_speed(struct analysis *analysis, struct process *process)
{
	uint64_t ns[REASON_COUNT];

	if (!process_profile_renew(&process->profile, &analysis->strings, ns))
		return;

	struct vector_unit unit = vector_unit_here();
	slow_libraries_measure(&process->profile.times, &unit, &process->rules.slow.time);
	for (enum reason reason = 0; reason < REASON_COUNT; reason++)
		if (ns[reason] > 0)
			label_sets_improve(&analysis->labels, &process->owner, &process->label,
					   reason, ns[reason], process->last_ns);
}

/* Returns whether this is the first that the rules hear of its end. */
static bool notice_end(struct analysis *analysis, struct process *process, struct moment now)
{
	bool suspect = process_rules_has_symptoms(&process->rules) || process_has_findings(process);

	/* A scheduler's epilog waits for the end of a job. */
	process_check_gone(process, analysis->options.has_ended,
			   suspect || process->job.job ? SUSPECT_PATIENCE_NS : PATIENCE_NS,
			   now.monotonic_ns);
	bool lacks_names = look_up_functions(&analysis->lookups, process, now.monotonic_ns);
	judge_speed(analysis, process);
	/* Its last diagnosis may rest on an answer that is still to come. */
	if (process->concluded || !process->gone || process->questions_open > 0 || lacks_names ||
	    (analysis->options.stacks &&
	     stacks_pending(analysis->options.stacks, &process->identity)))
		return false;
	process->concluded = true;
	process_rules_conclude(&process->rules, process->thresholds, analysis->options.keep_ended);
	return true;
}

static void update_findings(const struct analysis *analysis, struct program *program)
{
	if (!program_is_quiet(program))
		for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
			finding_update(&analysis->updates, program, kind);
}

static void judge_program(struct analysis *analysis, struct program *program, struct moment now)
{
	struct process *process;
	bool some_end = false, all_ended = true;

	LIST_FOREACH(process, &program->processes, in_program) {
		bool ends = notice_end(analysis, process, now);

		if (ends || !process->concluded)
			comparison_learn(process, &analysis->baselines, analysis->options.learn_all,
					 now.wall_ns / NS_PER_S);
		some_end |= ends;
		all_ended &= process->concluded;
	}
	if (some_end && all_ended)
		symptoms_conclude(&program->pool, LIST_FIRST(&program->processes)->thresholds,
				  analysis->options.keep_ended);
	update_findings(analysis, program);
	if (!some_end || analysis->options.keep_ended)
		return;

	LIST_FOREACH(process, &program->processes, in_program)
		process->closed = process->concluded;
	update_findings(analysis, program);
}

/* gone counts those that were kept although they have ended, the latest first. */
static bool is_forgettable(const struct analysis *analysis, const struct process *process,
			   uint64_t now_ns, unsigned *gone)
{
	if (process_has_findings(process))
		return false;
	/* But for one that was only seen on its way through execve(). */
	if (analysis->options.keep_ended)
		return process->concluded && process->rules.use.samples == 0;
	if (!process->concluded)
		return now_ns > process->last_ns + IDLE_NS;
	/* A brief one with a symptom keeps its program's evidence for the next. */
	return (process->samples < ESTABLISHED_SAMPLES && !process->contributed_kinds) ||
	       now_ns > process->last_ns + GONE_NS || ++*gone > GONE_MAX;
}

static void shed_strings(struct analysis *analysis)
{
	struct string_table *old = &analysis->strings, held;
	struct finding_entry *entry;
	struct process *process;

	if (old->size < 2 * analysis->strings_held + STRINGS_SLACK ||
	    string_table_succeed(old, &held) < 0)
		return;
	TAILQ_FOREACH(process, &analysis->processes.by_age, by_age)
		process_move_strings(process, old, &held);
	TAILQ_FOREACH(entry, &analysis->findings.entries, link)
		record_move_strings(finding_fields, &entry->finding, old, &held);
	jobs_move_strings(&analysis->jobs, old, &held);
	string_table_done(old);
	analysis->strings = held;
	analysis->strings_held = held.size;
}

static void tell_jobs(struct analysis *analysis, struct moment now)
{
	const struct finding_entry *entry;
	struct process_record record;
	struct process *process;

	jobs_begin_round(&analysis->jobs, now);
	TAILQ_FOREACH(entry, &analysis->findings.entries, link)
		jobs_hear_finding(&analysis->jobs, &entry->finding,
				  entry->listed && !entry->ticket);
	TAILQ_FOREACH(process, &analysis->processes.by_age, by_age) {
		if (process->concluded)
			leave_job(analysis, process);
		if (!process->job.job)
			continue;
		process_describe(process, now.monotonic_ns, &record);
		jobs_hear_process(&analysis->jobs, &process->job, &record);
	}
	jobs_end_round(&analysis->jobs);
}

static void tidy(struct analysis *analysis, struct moment now)
{
	uint64_t now_ns = now.monotonic_ns;
	uint64_t last_ns = TAKE(analysis->tidied_ns, now_ns) ?: now_ns - TIDY_PAUSE_NS;
	struct process *next = TAILQ_FIRST(&analysis->processes.by_age);
	unsigned gone = 0;

	tell_jobs(analysis, now);
	process_table_fade_loads(&analysis->processes, MIN(now_ns - last_ns, PATIENCE_NS));
	while (next) {
		struct process *process = next;

		next = TAILQ_NEXT(process, by_age);
		if (process->provisional && !process->gone) {
			name_process(analysis, process);
			place(analysis, process);
		} else if (isdigit((unsigned char)*string_get(&analysis->strings,
							      process->owner.user))) {
			name_user(analysis, process);
		}
		if (process_has_findings(process))
			look_up_image(&analysis->lookups, process, now_ns);
		if (is_forgettable(analysis, process, now_ns, &gone))
			remove_process(analysis, process);
	}
	shed_strings(analysis);
	profiler_tidy(analysis->options.profiler, now_ns);
	if (analysis->options.keep_ended)
		return;
	label_sets_expire(&analysis->labels, now_ns);
	finding_table_expire(&analysis->findings, now.wall_ns);
	baselines_expire(&analysis->baselines, now.wall_ns / NS_PER_S);
}

void analysis_judge(struct analysis *analysis, struct moment now)
{
	struct program *program;

	analysis->updates.now = now;
	LIST_FOREACH(program, &analysis->programs, link)
		judge_program(analysis, program, now);
	if (analysis->ending || now.monotonic_ns >= analysis->tidied_ns + TIDY_PAUSE_NS)
		tidy(analysis, now);
}

void analysis_end_all(struct analysis *analysis)
{
	struct process *process;

	analysis->ending = true;
	TAILQ_FOREACH(process, &analysis->processes.by_age, by_age)
		process->gone = true;
}

unsigned analysis_open_questions(const struct analysis *analysis)
{
	return analysis->lookups.open;
}

int analysis_report(struct analysis *analysis, struct snapshot *snapshot)
{
	struct snapshot_status *status = &snapshot->status;

	status->penalties = analysis->updates.penalties;
	analysis->overflows[LIMIT_FINDINGS] = analysis->findings.overflows;
	analysis->overflows[LIMIT_PROFILE] = profiler_overflows(analysis->options.profiler);
	memcpy(status->findings_raised, analysis->findings.raised, sizeof(status->findings_raised));
	memcpy(status->overflows, analysis->overflows, sizeof(status->overflows));
	label_sets_report(&analysis->labels, snapshot);

	int r = snapshot_records_fill(&analysis->records, &analysis->processes, &analysis->findings,
				      analysis->updates.now.monotonic_ns, snapshot);
	snapshot->strings = analysis->strings;
	return r < 0 ? r : jobs_report(&analysis->jobs, snapshot);
}

const struct mix *analysis_cpu_mix(const struct analysis *analysis, unsigned cpu)
{
	return cpu < analysis->cpu_count ? &analysis->cpu_mixes[cpu] : NULL;
}

struct finding_table *analysis_findings(struct analysis *analysis)
{
	return &analysis->findings;
}

struct jobs *analysis_jobs(struct analysis *analysis)
{
	return &analysis->jobs;
}

struct baselines *analysis_baselines(struct analysis *analysis)
{
	return &analysis->baselines;
}

void analysis_free(struct analysis *analysis)
{
	if (!analysis)
		return;
	workload_names_free(analysis->names);
	process_table_done(&analysis->processes);
	jobs_done(&analysis->jobs);
	label_sets_done(&analysis->labels);
	baselines_done(&analysis->baselines);
	finding_table_done(&analysis->findings);
	snapshot_records_done(&analysis->records);
	string_table_done(&analysis->strings);
	free(analysis->cpu_mixes);
	free(analysis);
}
