#include "daemon/analysis/finding_updates.h"

#include "daemon/analysis/finding_stack.h"
#include "daemon/analysis/wide_code.h"
#include "daemon/profiles/hot_code.h"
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
	return updates->now.wall_ns - updates->now.monotonic_ns + monotonic_ns;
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
	return TAKE(finding->state, state) != state;
}

static void commit(const struct finding_updates *updates, struct finding_entry *entry)
{
	apply_silences(updates, &entry->finding);
	word_finding(updates->table->strings, &entry->finding);
	finding_table_commit(updates->table, entry);
}

/* A mode has no instruction of its own. Its site is the code that set it, if that is known. */
static void locate_mode(const struct process *process, struct finding *finding)
{
	finding->suspect_count = process->fast_math_count;
	memcpy(finding->suspects, process->fast_math, sizeof(finding->suspects));
	if (strcmp(finding->evidence.rule, RULE_LIBRARY) == 0)
		finding->site = finding->suspects[0];
	else if (process->owner.executable)
		finding->site.object = process->owner.executable;
}

static void locate(const struct finding_updates *updates, struct process *process,
		   struct finding_entry *entry, const struct raw_site *raw)
{
	struct finding *finding = &entry->finding;
	struct string_table *strings = updates->table->strings;
	struct raw_site hottest = { .tid = process->identity.tid };
	const struct raw_site *raw_sites[1 + SUSPECTS_MAX + 1] = { raw };
	unsigned suspects = 0;

	if (!raw) {
		memcpy(hottest.thread, process->identity.thread, sizeof(hottest.thread));
		hot_code_recent_site(&process->profile.times, strings, &hottest);
		raw_sites[0] = &hottest;
	}
	finding->tid = raw_sites[0]->tid;
	TEXT_COPY(finding->thread, raw_sites[0]->thread);
	finding->site = raw_site_to_site(raw_sites[0], strings);
	entry->stack_version = entry->stack_pid = 0;

	while (kinds[finding->kind].place == PLACE_AFTER_WIDE_CODE && process->wide_code &&
	       (raw_sites[1 + suspects] =
			wide_code_of_thread(process->wide_code, finding->tid, suspects))) {
		finding->suspects[suspects] = raw_site_to_site(raw_sites[1 + suspects], strings);
		suspects++;
	}
	finding->suspect_count = suspects;

	if (kinds[finding->kind].place == PLACE_MODE)
		locate_mode(process, finding);
	else
		entry->ticket = look_up_finding(updates->lookups, process, raw_sites, 1 + suspects);
}

/* From the process that showed it first, so that it is the same across restarts of vecmond. */
static uint64_t finding_id(const struct finding_updates *updates, const struct task_identity *task,
			   enum finding_kind kind)
{
	uint64_t hash = hash_string(updates->boot_hash, kind_names[kind]);

	hash = hash_bytes(hash, &task->pid, sizeof(task->pid));
	hash = hash_bytes(hash, &task->start_ns, sizeof(task->start_ns));
	return hash_bytes(hash, &task->exec_id, sizeof(task->exec_id));
}

static void open_finding(const struct finding_updates *updates, struct process *process,
			 enum finding_kind kind, const struct diagnosis *diagnosis)
{
	char id[17];

	snprintf(id, sizeof(id), "%016" PRIx64, finding_id(updates, &process->identity, kind));
	finding_table_open(updates->table, id, level_severity(diagnosis->level), process->holder,
			   updates->now.wall_ns, &process->findings[kind]);
	struct finding_entry *entry = process->findings[kind];
	if (!entry) {
		updates->table->overflows += !(process->refused_kinds >> kind & 1);
		process->refused_kinds |= 1u << kind;
		return;
	}
	process->refused_kinds &= ~(1u << kind);

	struct finding *finding = &entry->finding;
	uint64_t first_ns = wall_time(updates, diagnosis->first_ns);
	if (!finding->last_seen_ns || first_ns > finding->last_seen_ns + CONTINUATION_NS) {
		finding->first_seen_ns = first_ns;
		finding->evidence = (struct evidence){ 0 };
	}
	finding->kind = kind;
	finding->processes = 1;
}

/* That a process was once clean, or in another mode, is known only to the finding after a restart
 * or a pause. */
static void remember_change(const struct evidence *earlier, struct diagnosis *diagnosis)
{
	struct evidence *now = &diagnosis->evidence;
	bool still_failed = strcmp(earlier->nature, now->nature) == 0;

	if ((strcmp(earlier->rule, RULE_ONSET) == 0 && strcmp(now->rule, RULE_PRESENT) == 0 &&
	     still_failed) ||
	    (strcmp(earlier->rule, RULE_CHANGED) == 0 && strcmp(now->rule, RULE_SET) == 0)) {
		diagnosis->level = LEVEL_WARNING;
		TEXT_COPY(now->rule, earlier->rule);
		TEXT_COPY(now->before, earlier->before);
	}
}

static void update_finding(const struct finding_updates *updates, struct process *process,
			   enum finding_kind kind, struct diagnosis *diagnosis)
{
	bool is_new = !process->findings[kind];

	if (is_new)
		open_finding(updates, process, kind, diagnosis);
	struct finding_entry *entry = process->findings[kind];
	if (!entry)
		return;

	struct finding *finding = &entry->finding;
	remember_change(&finding->evidence, diagnosis);
	enum severity before = TAKE(finding->severity, level_severity(diagnosis->level));
	bool new_evidence = finding->evidence.samples != diagnosis->evidence.samples;

	finding->evidence = diagnosis->evidence;
	finding->last_seen_ns = wall_time(updates, diagnosis->last_ns);
	if (TAKE(finding->owner, process->owner).pid != process->owner.pid && diagnosis->raw) {
		finding->tid = diagnosis->raw->tid;
		TEXT_COPY(finding->thread, diagnosis->raw->thread);
	}

	/* Otherwise the site stays, since a change of its label would restart the alert. */
	if (is_new || finding->severity > before)
		locate(updates, process, entry, diagnosis->raw);
	if (apply_silences(updates, finding) || is_new || finding->severity != before)
		commit(updates, entry);
	else if (new_evidence)
		word_finding(updates->table->strings, finding);
}

static void resolve(const struct finding_updates *updates, struct process *holder,
		    enum finding_kind kind, enum outcome outcome)
{
	bool alerted = holder->findings[kind]->finding.severity > SEVERITY_INFO;
	struct process *process;

	finding_table_resolve(updates->table, holder->findings[kind], outcome,
			      updates->now.wall_ns);
	LIST_FOREACH(process, &holder->program->processes, in_program)
		process->counted_kinds &= ~(1u << kind);
	holder->program->counted[kind] = 0;
	if (outcome == OUTCOME_ENDED && alerted)
		program_forget(holder->program, kind);
}

/* Ends the finding if its fault has, and else gives it to the process that now speaks for it. */
static void pass_on(const struct finding_updates *updates, const struct program_diagnosis *found,
		    enum finding_kind kind)
{
	struct process *holder = found->holder;
	struct finding_entry *entry = holder->findings[kind];
	enum level level = found->diagnosis.level;

	if (holder->closed && holder != found->speaker &&
	    (level == LEVEL_NONE || level_severity(level) < entry->finding.severity))
		return resolve(updates, holder, kind, OUTCOME_ENDED);
	if (!updates->sampling || (level == LEVEL_NONE && found->diagnosis.unobserved))
		return resolve(updates, holder, kind, OUTCOME_UNOBSERVED);
	if (level == LEVEL_NONE || !found->speaker)
		return resolve(updates, holder, kind, OUTCOME_RECOVERED);

	/* A process that has moved here may have brought a finding of its own. */
	if (found->speaker != holder && found->speaker->findings[kind])
		return resolve(updates, holder, kind, OUTCOME_UNOBSERVED);
	holder->findings[kind] = NULL;
	*(entry->keeper = &found->speaker->findings[kind]) = entry;
}

static void set_bit(unsigned *kinds_set, enum finding_kind kind, bool value)
{
	*kinds_set = (*kinds_set & ~(1u << kind)) | (unsigned)value << kind;
}

/* Tells each process its part in the finding, and the finding how many have one. */
static void share_finding(const struct finding_updates *updates, struct program *program,
			  const struct program_diagnosis *found, enum finding_kind kind)
{
	struct finding_entry *entry = found->speaker ? found->speaker->findings[kind] : NULL;
	bool alerts = found->diagnosis.level > LEVEL_INFO;
	bool active = entry && entry->finding.state == STATE_ACTIVE;
	struct process *process;

	LIST_FOREACH(process, &program->processes, in_program) {
		bool has_part = process == found->speaker ||
				process->levels[kind] > (alerts ? LEVEL_INFO : LEVEL_NONE);

		if (process->closed)
			continue;
		set_bit(&process->faulty_kinds, kind, has_part && alerts);
		set_bit(&process->sick_kinds, kind, has_part && alerts && active);
		if (entry && has_part && !(process->counted_kinds >> kind & 1)) {
			set_bit(&process->counted_kinds, kind, true);
			program->counted[kind]++;
		}
	}

	unsigned count = MAX(program->counted[kind], found->processes);
	if (entry && count > entry->finding.processes) {
		entry->finding.processes = count;
		word_finding(updates->table->strings, &entry->finding);
	}
}

void finding_update(const struct finding_updates *updates, struct program *program,
		    enum finding_kind kind)
{
	struct program_diagnosis found;

	program_diagnose(program, kind, updates->now.monotonic_ns, &found);
	if (found.speaker)
		weigh_penalty(updates, kind, &found.diagnosis);
	if (found.holder)
		pass_on(updates, &found, kind);
	if (found.speaker && updates->sampling)
		update_finding(updates, found.speaker, kind, &found.diagnosis);
	share_finding(updates, program, &found, kind);
	if (finding_stack_update(updates->stacks, program, kind, found.speaker,
				 updates->table->strings) &&
	    found.speaker)
		commit(updates, found.speaker->findings[kind]);
}

void finding_learn(const struct finding_updates *updates, const struct answer *answer)
{
	struct string_table *strings = updates->table->strings;
	struct finding_entry *entry =
		finding_table_find_ticket(updates->table, answer->question.ticket);
	if (!entry)
		return;

	struct finding *finding = &entry->finding;
	for (unsigned i = 0; i < MIN(answer->site_count, 1 + finding->suspect_count); i++)
		site_take_names(i == 0 ? &finding->site : &finding->suspects[i - 1],
				&answer->sites[i], strings);
	entry->ticket = 0;
	commit(updates, entry);
}
