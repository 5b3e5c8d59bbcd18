#include "daemon/analysis/analysis.h"

#include "daemon/analysis/admission.h"
#include "daemon/analysis/comparison.h"
#include "daemon/analysis/finding_stack.h"
#include "daemon/analysis/imbalance.h"
#include "daemon/profiles/profiler.h"
#include "daemon/profiles/slow_libraries.h"

#include <vecmond/array.h>
#include <vecmond/hash.h>
#include <vecmond/record.h>

#include <errno.h>
#include <string.h>

/* How long a process may go unsampled before we ask whether it still exists. */
#define AWAITED_PATIENCE_NS (500 * NS_PER_MS)
#define PATIENCE_NS (3 * NS_PER_S)

#define TIDY_PAUSE_NS (500 * NS_PER_MS)

/* How long a process stays listed after its last sample. */
#define IDLE_NS (600 * NS_PER_S)
#define ENDED_NS (60 * NS_PER_S)
#define ENDED_MAX 32

/* With fewer samples, a process is too brief to list once it has ended, or to earn a label. */
#define ESTABLISHED_SAMPLES 10

/* By this age a busy process should have its verdict, even if it shares its CPU. */
#define VERDICT_DUE_NS (20 * NS_PER_S)
#define BUSY_CPUS 0.1

/* The string table may double, and grow by this much more, before it sheds what nothing holds. */
#define STRINGS_SLACK 16384

/* A wall clock that has jumped by this much may be wrong, and is not believed for a while. */
#define CLOCK_JUMP_NS (60 * NS_PER_S)
#define CLOCK_DOUBT_NS (3600 * NS_PER_S)

static bool is_command(const struct analysis *analysis)
{
	return analysis->options.mode == MODE_COMMAND;
}

int analysis_new(const struct analysis_options *options, struct analysis **ret)
{
	struct analysis *analysis = calloc(1, sizeof(*analysis));

	if (!analysis)
		return -ENOMEM;
	analysis->options = *options;
	analysis->lookups = (struct lookup_schedule){ .asker = options->asker,
						      .names_all = is_command(analysis) };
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

void analysis_configure(struct analysis *analysis, const struct settings *settings)
{
	const struct finding_settings *findings = &settings->findings;
	struct penalties measured = analysis->options.penalties;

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
	admission_renew_all(analysis);
	findings_silence_resolved(&analysis->updates);
}

static void charge(struct mix *mix, const struct capture *capture, const struct observation *seen)
{
	if (mix)
		mix->ns[seen->class][seen->width] += capture->weight_ns;
}

static bool verdict_is_overdue(const struct process *process)
{
	return process->last_ns > process->first_ns + VERDICT_DUE_NS &&
	       process->load.busy_ns > BUSY_CPUS * process->load.span_ns &&
	       process_rules_lack_samples(&process->rules, process->thresholds);
}

static void charge_labels(struct analysis *analysis, struct process *process,
			  const struct capture *capture, const struct observation *seen)
{
	bool overflowed = label_sets_charge(&analysis->labels, &process->owner,
					    process->samples >= ESTABLISHED_SAMPLES,
					    &process->label, capture, seen);

	if (overflowed && !process->overflowed_labels) {
		process->overflowed_labels = true;
		analysis->overflows[LIMIT_LABEL_SETS]++;
	}
}

/* Processes share their rates of operations if they run one command line in one job or cgroup. */
static uint64_t team_of(const struct analysis *analysis, const struct process *process)
{
	const char *job = string_get(&analysis->strings, process->owner.job);
	const struct program_key *key = &process->key;
	uint64_t hash = hash_number(HASH_START, process->identity.uid);

	hash = *job ? hash_string(hash, job) : hash_number(hash, process->identity.cgroup_id);
	if (!process->has_key)
		return hash_number(hash, process->identity.pid);
	hash = hash_string(hash, key->executable);
	return hash_number(hash_number(hash, key->script_hash), key->arguments_hash);
}

bool analysis_take(struct analysis *analysis, const struct capture *capture, struct pursuit *ret)
{
	struct observation seen = { .class = CLASS_KERNEL };

	if (!capture->in_kernel)
		inspect(capture, &seen);
	charge(ARRAY_GROW(analysis->cpu_mixes, analysis->cpu_count, capture->cpu + 1), capture,
	       &seen);

	struct process *process = admission_find(analysis, capture);
	if (!process)
		return false;
	process_table_touch(&analysis->processes, process);
	process_charge(process, capture, &seen, &analysis->strings);
	charge_labels(analysis, process, capture, &seen);
	jobs_take_sample(&process->job, capture->time_ns, capture->weight_ns);
	if (analysis->options.estimator)
		estimator_take(analysis->options.estimator, &process->estimate, &process->profile,
			       team_of(analysis, process), capture);
	profiler_take(analysis->options.profiler, &process->profile, &process->owner, capture,
		      &seen);

	bool judged = seen.class < CLASS_KERNEL && process->life < LIFE_CONCLUDED;
	bool undecided = judged && program_add_sample(process, &(struct sample){ capture, &seen },
						      &ret->reach);
	finding_stack_take(analysis->options.stacks, process, capture, judged);
	if (!judged)
		return false;
	ret->arithmetic_only = undecided && process_rules_seldom_compute(&process->rules);
	look_up_process(&analysis->lookups, process);
	return undecided || verdict_is_overdue(process) ||
	       (is_command(analysis) &&
		process->rules.symptoms.past.samples < process->thresholds->min_samples);
}

void analysis_learn(struct analysis *analysis, const struct answer *answer)
{
	struct process *process = process_table_find(&analysis->processes, &answer->question.task);

	lookups_learn(&analysis->lookups, process, answer, &analysis->strings);
	if (process && answer->question.type == QUESTION_PROGRAM)
		admission_learn_program(analysis, process);
	if (answer_is_for_a_finding(answer))
		finding_learn(&analysis->updates, answer);
}

void analysis_learn_stack(struct analysis *analysis, const struct sample_origin *origin,
			  const struct named_stack *stack)
{
	struct process *process = process_table_find(&analysis->processes, &origin->task);

	if (process)
		process_profile_take_stack(&process->profile, &origin->location, stack,
					   &analysis->strings);
}

static void judge_speed(struct analysis *analysis, struct process *process)
{
	struct workload_record news = { .flops = estimate_renew(
						process->estimate, process_has_ended(process),
						analysis->updates.now.monotonic_ns) };
	bool has_news = news.flops.counted + news.flops.estimated > 0;

	if (process_profile_renew(&process->profile, &analysis->strings, news.improvable_ns)) {
		struct vector_unit unit = vector_unit_here();

		slow_libraries_measure(&process->profile.times, &unit, &process->rules.slow.time);
	}
	for (enum reason reason = 0; reason < REASON_COUNT; reason++)
		has_news |= news.improvable_ns[reason] > 0;
	if (has_news)
		label_sets_add(&analysis->labels, &process->owner, &process->label, &news,
			       process->last_ns);
}

static void notice_end(const struct analysis *analysis, struct process *process, uint64_t now_ns)
{
	/* Findings should end soon after their process, and an epilog waits for its job. */
	bool is_awaited = process_rules_has_symptoms(&process->rules) ||
			  process_is_an_example(process) || process->job.job;

	process_check_end(process, analysis->options.has_ended,
			  is_awaited ? AWAITED_PATIENCE_NS : PATIENCE_NS, now_ns);
}

/* The last diagnosis of a process that has ended may rest on an answer that is still to come. */
static bool awaits_answers(const struct analysis *analysis, const struct process *process)
{
	return process->lookups.open > 0 || !process_has_workload(process) ||
	       (analysis->options.stacks &&
		stacks_pending(analysis->options.stacks, &process->identity));
}

/* Returns whether it has been concluded just now. */
static bool judge_process(struct analysis *analysis, struct process *process, struct moment now)
{
	notice_end(analysis, process, now.monotonic_ns);
	bool lacks_names = look_up_functions(&analysis->lookups, process, now.monotonic_ns);
	judge_speed(analysis, process);
	if (process->life >= LIFE_CONCLUDED)
		return false;

	bool concludes =
		process->life == LIFE_ENDED && !lacks_names && !awaits_answers(analysis, process);
	if (concludes) {
		process_advance(process, LIFE_CONCLUDED);
		process_rules_conclude(&process->rules, process->thresholds, is_command(analysis));
		pooled_health_take(&analysis->pooled_health, process);
	}
	comparison_learn(process, &analysis->baselines, is_command(analysis),
			 now.wall_ns / NS_PER_S);
	return concludes;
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

	imbalance_judge(program);
	oversubscription_judge(program, &analysis->options.asker, now.monotonic_ns);
	LIST_FOREACH(process, &program->processes, in_program) {
		some_end |= judge_process(analysis, process, now);
		all_ended &= process->life >= LIFE_CONCLUDED;
	}
	if (some_end && all_ended)
		symptoms_conclude(&program->pool, LIST_FIRST(&program->processes)->thresholds,
				  is_command(analysis));
	update_findings(analysis, program);
	if (!some_end || is_command(analysis))
		return;

	/* The findings have had what those processes ended with. Now they go on without them. */
	LIST_FOREACH(process, &program->processes, in_program)
		if (process->life == LIFE_CONCLUDED)
			process_advance(process, LIFE_CLOSED);
	update_findings(analysis, program);
}

static bool has_pool_hits(const struct process *process)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (process->parts[kind].has_pool_hits)
			return true;
	return false;
}

/* *ended_kept counts the processes that stay although they have ended, the latest first. */
static bool is_forgettable(const struct analysis *analysis, const struct process *process,
			   uint64_t now_ns, unsigned *ended_kept)
{
	if (process_is_an_example(process))
		return false;
	/* A report keeps all but those that were sampled only in the kernel, as during execve(). */
	if (is_command(analysis))
		return process->life >= LIFE_CONCLUDED && process->rules.use.samples == 0;
	if (process->life < LIFE_CONCLUDED)
		return now_ns > process->last_ns + IDLE_NS;
	/* A brief one that had hits stays, so that its program keeps them for the next worker. */
	if (process->samples < ESTABLISHED_SAMPLES && !has_pool_hits(process))
		return true;
	return now_ns > process->last_ns + ENDED_NS || ++*ended_kept > ENDED_MAX;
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
		if (process->life >= LIFE_CONCLUDED)
			admission_leave_job(analysis, process);
		if (!process->job.job)
			continue;
		process_describe(process, now.monotonic_ns, &record);
		jobs_hear_process(&analysis->jobs, &process->job, &record);
	}
	jobs_end_round(&analysis->jobs);
}

/* Baselines bear dates, and a wall clock that is wrong for a moment must not make them lapse. */
static void expire_baselines(struct analysis *analysis, struct moment last, struct moment now)
{
	int64_t jump_ns = moment_monotonic_of(now, last.wall_ns) - (int64_t)last.monotonic_ns;

	if (llabs(jump_ns) > (int64_t)CLOCK_JUMP_NS)
		analysis->clock_doubted_until_ns = now.monotonic_ns + CLOCK_DOUBT_NS;
	if (now.monotonic_ns >= analysis->clock_doubted_until_ns)
		baselines_expire(&analysis->baselines, now.wall_ns / NS_PER_S);
}

static void tidy_processes(struct analysis *analysis, uint64_t now_ns)
{
	struct process *next = TAILQ_FIRST(&analysis->processes.by_age);
	unsigned ended_kept = 0;

	while (next) {
		struct process *process = next;

		next = TAILQ_NEXT(process, by_age);
		admission_retry(analysis, process);
		if (process_is_an_example(process))
			look_up_image(&analysis->lookups, process, now_ns);
		if (is_forgettable(analysis, process, now_ns, &ended_kept))
			admission_remove(analysis, process);
	}
}

static void tidy(struct analysis *analysis, struct moment now)
{
	const struct moment just_now = { now.monotonic_ns - TIDY_PAUSE_NS,
					 now.wall_ns - TIDY_PAUSE_NS };
	const struct moment last = analysis->tidied.monotonic_ns ? analysis->tidied : just_now;
	uint64_t elapsed_ns = now.monotonic_ns - last.monotonic_ns;

	analysis->tidied = now;
	tell_jobs(analysis, now);
	process_table_fade_loads(&analysis->processes, MIN(elapsed_ns, PATIENCE_NS));
	pooled_health_fade(&analysis->pooled_health, elapsed_ns);
	tidy_processes(analysis, now.monotonic_ns);
	shed_strings(analysis);
	profiler_tidy(analysis->options.profiler, now.monotonic_ns);
	if (is_command(analysis))
		return;
	label_sets_expire(&analysis->labels, now.monotonic_ns);
	finding_table_expire(&analysis->findings, elapsed_ns);
	expire_baselines(analysis, last, now);
}

void analysis_judge(struct analysis *analysis, struct moment now)
{
	struct program *program;

	analysis->updates.now = now;
	LIST_FOREACH(program, &analysis->programs, link)
		judge_program(analysis, program, now);
	if (analysis->ending || now.monotonic_ns >= analysis->tidied.monotonic_ns + TIDY_PAUSE_NS)
		tidy(analysis, now);
}

void analysis_end_all(struct analysis *analysis)
{
	struct process *process;

	analysis->ending = true;
	TAILQ_FOREACH(process, &analysis->processes.by_age, by_age) {
		admission_retry(analysis, process);
		process_advance(process, LIFE_ENDED);
	}
}

unsigned analysis_open_questions(const struct analysis *analysis)
{
	return analysis->lookups.open;
}

int analysis_report(struct analysis *analysis, struct snapshot *snapshot)
{
	struct snapshot_status *status = &snapshot->status;

	status->pooled_cpus =
		pooled_health_cpus(&analysis->pooled_health, &analysis->processes,
				   analysis->settings->findings.thresholds.min_samples,
				   analysis->updates.now.monotonic_ns);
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
