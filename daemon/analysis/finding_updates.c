#include "daemon/analysis/finding_updates.h"

#include "daemon/analysis/finding_site.h"
#include "daemon/analysis/finding_stack.h"
#include "daemon/analysis/program_diagnosis.h"
#include "daemon/rules/wording.h"

#include <vecmond/hash.h>
#include <vecmond/text.h>

#include <fnmatch.h>
#include <inttypes.h>

/* A loop of nothing else must run this much slower for the fault to be worth an alert. */
#define PENALTY_THAT_MATTERS 2.0

/* A fault that returns within this time, as after a restart, is the same fault going on. */
#define CONTINUATION_NS (600 * NS_PER_S)

static uint64_t wall_time(const struct finding_updates *updates, uint64_t monotonic_ns)
{
	return moment_date_of(updates->now, (int64_t)monotonic_ns);
}

static void weigh_penalty(const struct finding_updates *updates, enum finding_kind kind,
			  struct diagnosis *diagnosis)
{
	double penalty = kinds[kind].penalty ? kinds[kind].penalty(&updates->penalties) : 0;

	if (penalty == 0)
		return;
	/* Without the fault, that share of the time would shrink by the penalty. */
	diagnosis->evidence.slowdown =
		1 / (1 - diagnosis->evidence.time_share * (1 - 1 / MAX(penalty, 1)));
	if (penalty < PENALTY_THAT_MATTERS)
		diagnosis->level = LEVEL_INFO;
}

static const char *silence_for(const struct finding_updates *updates, const struct finding *finding)
{
	const struct finding_settings *settings = updates->settings;
	const char *object = string_get(updates->table->strings, finding->site.object);

	for (size_t i = 0; i < settings->silence_count; i++) {
		const struct silence *silence = &settings->silences[i];

		if (silence->kinds >> finding->kind & 1 &&
		    process_matches(&silence->match, updates->table->strings, &finding->owner) &&
		    (!silence->object || fnmatch(silence->object, text_base_name(object), 0) == 0))
			return silence->name;
	}
	return "";
}

/* Returns whether that changed the finding's state. */
static bool apply_silences(const struct finding_updates *updates, struct finding *finding)
{
	TEXT_COPY(finding->silence, silence_for(updates, finding));
	if (finding->state == STATE_RESOLVED)
		return false;

	enum finding_state state = finding->silence[0] ? STATE_SILENCED : STATE_ACTIVE;
	bool changed = finding->state != state;

	finding->state = state;
	return changed;
}

void findings_silence_resolved(const struct finding_updates *updates)
{
	struct finding_entry *entry;

	TAILQ_FOREACH(entry, &updates->table->entries, link)
		if (entry->finding.state == STATE_RESOLVED && !entry->finding.silence[0])
			apply_silences(updates, &entry->finding);
}

static void commit(const struct finding_updates *updates, struct finding_entry *entry)
{
	apply_silences(updates, &entry->finding);
	word_finding(updates->table->strings, &entry->finding);
	finding_table_commit(updates->table, entry);
}

/* The id comes from the first process to show the fault, so a restart of vecmond gives the same. */
static uint64_t finding_id(const struct finding_updates *updates, const struct task_identity *task,
			   enum finding_kind kind)
{
	uint64_t hash = hash_string(updates->boot_hash, kind_names[kind]);

	hash = hash_bytes(hash, &task->pid, sizeof(task->pid));
	hash = hash_bytes(hash, &task->start_ns, sizeof(task->start_ns));
	return hash_bytes(hash, &task->exec_id, sizeof(task->exec_id));
}

static void open_finding(const struct finding_updates *updates, struct program_finding *own,
			 enum finding_kind kind, const struct diagnosis *diagnosis)
{
	char id[17];

	snprintf(id, sizeof(id), "%016" PRIx64, finding_id(updates, &own->example->identity, kind));
	own->entry = finding_table_open(updates->table, id, level_severity(diagnosis->level),
					own->example->holder, updates->now.wall_ns);
	if (!own->entry && !own->was_refused)
		updates->table->overflows++;
	own->was_refused = !own->entry;
	if (!own->entry)
		return;

	struct finding *finding = &own->entry->finding;
	uint64_t first_ns = wall_time(updates, diagnosis->first_ns);
	if (!finding->last_seen_ns || first_ns > finding->last_seen_ns + CONTINUATION_NS) {
		finding->first_seen_ns = first_ns;
		finding->evidence = (struct evidence){ 0 };
	}
	finding->kind = kind;
	finding->processes = 1;
}

/* After a restart of vecmond or a long pause, the rules no longer know that the process was once
 * clean, or in another mode. The reopened finding does, and keeps the severity that this gave it.
 */
static void remember_change(const struct evidence *earlier, struct diagnosis *diagnosis)
{
	struct evidence *now = &diagnosis->evidence;
	bool still_failed = strcmp(earlier->nature, now->nature) == 0;

	if ((evidence_rule(earlier) == RULE_ONSET && evidence_rule(now) == RULE_PRESENT &&
	     still_failed) ||
	    (evidence_rule(earlier) == RULE_CHANGED && evidence_rule(now) == RULE_SET)) {
		diagnosis->level = LEVEL_WARNING;
		TEXT_COPY(now->rule, earlier->rule);
		TEXT_COPY(now->before, earlier->before);
	}
}

static void take_example(struct finding *finding, const struct process *example,
			 const struct raw_site *raw)
{
	if (finding->owner.pid != example->owner.pid && raw) {
		finding->tid = raw->tid;
		TEXT_COPY(finding->thread, raw->thread);
	}
	finding->owner = example->owner;
}

/* Opens the finding if need be, and copies the diagnosis into it. */
static void write_finding(const struct finding_updates *updates, struct program_finding *own,
			  enum finding_kind kind, struct diagnosis *diagnosis)
{
	struct string_table *strings = updates->table->strings;
	bool is_new = !own->entry;

	if (is_new)
		open_finding(updates, own, kind, diagnosis);
	if (!own->entry)
		return;

	struct finding *finding = &own->entry->finding;
	enum severity before = finding->severity;
	bool new_evidence = finding->evidence.samples != diagnosis->evidence.samples;

	remember_change(&finding->evidence, diagnosis);
	finding->severity = level_severity(diagnosis->level);
	finding->evidence = diagnosis->evidence;
	finding->last_seen_ns = wall_time(updates, diagnosis->last_ns);
	if (diagnosis->advice)
		TEXT_COPY(finding->advice, diagnosis->advice);
	take_example(finding, own->example, diagnosis->raw);
	own->is_state = !kinds[kind].family && !diagnosis->has_hits;

	/* The site is a label of the alert, which a change would restart. So it seldom moves. */
	if (is_new || finding->severity > before) {
		own->entry->ticket = finding_site_choose(finding, own->example, diagnosis->raw,
							 updates->lookups, strings);
		own->stack_version = own->stack_pid = 0;
	}
	if (apply_silences(updates, finding) || is_new || finding->severity != before)
		commit(updates, own->entry);
	else if (new_evidence)
		word_finding(strings, finding);
}

static void close_finding(const struct finding_updates *updates, struct program *program,
			  enum finding_kind kind, enum outcome outcome)
{
	struct program_finding *own = &program->findings[kind];
	bool alerted = own->entry->finding.severity > SEVERITY_INFO;
	struct process *process;

	finding_table_close(updates->table, own->entry, outcome, updates->now.wall_ns);
	*own = (struct program_finding){ 0 };
	LIST_FOREACH(process, &program->processes, in_program)
		process->parts[kind].is_counted = false;
	if (outcome == OUTCOME_ENDED && alerted)
		program_forget_pool(program, kind);
}

/* Why an open finding is over, or OUTCOME_NONE if it goes on. */
static enum outcome outcome_of(const struct finding_updates *updates,
			       const struct program_finding *own,
			       const struct program_diagnosis *found)
{
	enum level level = found->diagnosis.level;

	if (finding_entry_is_displaced(own->entry))
		return OUTCOME_UNOBSERVED;
	if (own->example->life == LIFE_CLOSED && own->example != found->example &&
	    (level == LEVEL_NONE || level_severity(level) < own->entry->finding.severity))
		return OUTCOME_ENDED;
	if (!updates->sampling || (level == LEVEL_NONE && found->diagnosis.unobserved))
		return OUTCOME_UNOBSERVED;
	return found->example && level != LEVEL_NONE ? OUTCOME_NONE : OUTCOME_RECOVERED;
}

/* Tells each process its part in the finding, and the finding how many have one. */
static void share_finding(const struct finding_updates *updates, struct program *program,
			  const struct program_diagnosis *found, enum finding_kind kind)
{
	struct program_finding *own = &program->findings[kind];
	bool alerts = found->diagnosis.level > LEVEL_INFO;
	bool active = own->entry && own->entry->finding.state == STATE_ACTIVE;
	struct process *process;

	LIST_FOREACH(process, &program->processes, in_program) {
		struct finding_part *part = &process->parts[kind];
		bool has_part = process == found->example ||
				part->level > (alerts ? LEVEL_INFO : LEVEL_NONE);

		if (process->life == LIFE_CLOSED)
			continue;
		part->is_faulty = has_part && alerts;
		part->is_sick = part->is_faulty && active;
		if (own->entry && has_part && !part->is_counted) {
			part->is_counted = true;
			own->processes++;
		}
	}

	unsigned count = MAX(own->processes, found->processes);
	if (own->entry && count > own->entry->finding.processes) {
		own->entry->finding.processes = count;
		word_finding(updates->table->strings, &own->entry->finding);
	}
}

void finding_update(const struct finding_updates *updates, struct program *program,
		    enum finding_kind kind)
{
	struct program_finding *own = &program->findings[kind];
	struct program_diagnosis found = program_diagnose(program, kind, updates->now.monotonic_ns);

	if (found.example)
		weigh_penalty(updates, kind, &found.diagnosis);

	enum outcome outcome = own->entry ? outcome_of(updates, own, &found) : OUTCOME_NONE;
	if (outcome != OUTCOME_NONE)
		close_finding(updates, program, kind, outcome);
	own->example = found.example;
	if (found.example && found.diagnosis.level != LEVEL_NONE && updates->sampling)
		write_finding(updates, own, kind, &found.diagnosis);
	share_finding(updates, program, &found, kind);
	if (finding_stack_update(updates->stacks, program, kind, updates->table->strings))
		commit(updates, own->entry);
}

void findings_follow(const struct finding_updates *updates, struct process *process,
		     struct program *to)
{
	struct program *from = process->program;

	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		if (!from->findings[kind].entry || from->findings[kind].example != process)
			continue;
		if (to->findings[kind].entry) {
			close_finding(updates, from, kind, OUTCOME_UNOBSERVED);
			continue;
		}
		to->findings[kind] = TAKE(from->findings[kind], (struct program_finding){ 0 });
		to->findings[kind].processes = 0; /* Those that arrive are counted afresh. */
	}
}

void finding_learn(const struct finding_updates *updates, const struct answer *answer)
{
	struct finding_entry *entry =
		finding_table_find_ticket(updates->table, answer->question.ticket);
	if (!entry)
		return;

	finding_site_learn(&entry->finding, answer, updates->table->strings);
	entry->ticket = 0;
	commit(updates, entry);
}
