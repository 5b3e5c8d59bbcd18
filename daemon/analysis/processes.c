#include "daemon/analysis/processes.h"

#include "daemon/analysis/programs.h"
#include "daemon/analysis/wide_code.h"
#include "daemon/resolver/resolver.h"

#include <vecmond/record.h>
#include <vecmond/text.h>

#include <fnmatch.h>
#include <math.h>

#define LOAD_MEMORY_NS 10e9

/* How far from the old end to look for a process that is gone or has hardly run. */
#define SPARE_SEARCH 64

static size_t bucket_of(const struct process_table *table, uint32_t pid)
{
	return pid % ARRAY_LEN(table->by_pid);
}

void process_table_init(struct process_table *table)
{
	*table = (struct process_table){ 0 };
	TAILQ_INIT(&table->by_age);
}

struct process *process_find(const struct process_table *table, const struct task_identity *task)
{
	struct process *process;

	LIST_FOREACH(process, &table->by_pid[bucket_of(table, task->pid)], by_pid)
		if (process->identity.pid == task->pid &&
		    process->identity.start_ns == task->start_ns &&
		    process->identity.exec_id == task->exec_id)
			break;
	return process;
}

struct process *process_add(struct process_table *table, const struct capture *capture)
{
	size_t bucket = bucket_of(table, capture->task.pid);
	struct process *other, *process = calloc(1, sizeof(*process));

	if (!process)
		return NULL;
	process->identity = capture->task;
	process->owner.pid = capture->task.pid;
	process->first_ns = capture->time_ns;

	/* The old program's last sample can arrive after the new one's first, from another CPU. */
	LIST_FOREACH(other, &table->by_pid[bucket], by_pid)
		if (other->identity.pid == capture->task.pid && !other->gone)
			(other->last_ns <= capture->time_ns ? other : process)->gone = true;

	LIST_INSERT_HEAD(&table->by_pid[bucket], process, by_pid);
	TAILQ_INSERT_HEAD(&table->by_age, process, by_age);
	table->count++;
	shares_take(&table->shares, process->holder);
	return process;
}

void process_hand_to(struct process_table *table, struct process *process, struct holder holder)
{
	shares_give_back(&table->shares, TAKE(process->holder, holder));
	shares_take(&table->shares, holder);
}

void process_charge(struct process_table *table, struct process *process,
		    const struct capture *capture, const struct observation *observation)
{
	TAILQ_REMOVE(&table->by_age, process, by_age);
	TAILQ_INSERT_HEAD(&table->by_age, process, by_age);
	process->last_ns = MAX(process->last_ns, capture->time_ns);
	process->samples++;
	process->mix.ns[observation->class][observation->width] += capture->weight_ns;
	process->load.busy_ns += (double)capture->weight_ns;
	if (!class_is_vector(observation->class))
		return;

	process->load.vector_ns += (double)capture->weight_ns;
	process->load.width_ns[observation->width] += (double)capture->weight_ns;
	if (observation->dirties_upper && !process->wide_code)
		process->wide_code = calloc(1, sizeof(*process->wide_code));
	if (observation->dirties_upper && process->wide_code)
		wide_code_add(process->wide_code, capture, observation->at);
}

void process_table_fade_loads(struct process_table *table, uint64_t elapsed_ns)
{
	double kept = exp(-(double)elapsed_ns / LOAD_MEMORY_NS);
	struct process *process;

	table->load_span_ns = (table->load_span_ns + (double)elapsed_ns) * kept;
	TAILQ_FOREACH(process, &table->by_age, by_age) {
		struct load *load = &process->load;

		load->span_ns = table->load_span_ns;
		load->busy_ns *= kept;
		load->vector_ns *= kept;
		for (enum width width = 0; width < WIDTH_COUNT; width++)
			load->width_ns[width] *= kept;
	}
}

static bool matches(const char *pattern, const char *text)
{
	return !pattern || fnmatch(pattern, text, 0) == 0;
}

bool process_matches(const struct process_match *match, const struct string_table *strings,
		     const struct owner *owner)
{
	char uid[DECIMAL_SIZE];

	return matches(match->workload, owner->workload) &&
	       matches(match->command, owner->command) &&
	       matches(match->script,
		       owner->script ? string_get(strings, owner->script) : NO_SCRIPT) &&
	       (matches(match->user, string_get(strings, owner->user)) ||
		matches(match->user, text_decimal(uid, owner->uid, 0)));
}

static void learn_program(struct process *process, const struct answer *answer,
			  struct string_table *strings)
{
	process->owner.script = string_intern(strings, answer->script);
	process->knows_program = true;
	process->has_key = answer->executable[0] && !answer->script_unknown;
	process->key = (struct program_key){ .uid = process->owner.uid,
					     .script_hash = answer->script_hash,
					     .arguments_hash = answer->arguments_hash };
	TEXT_COPY(process->key.executable, text_base_name(answer->executable));
	TEXT_COPY(process->key.workload, process->owner.workload);
}

static void learn_fast_math(struct process *process, const struct answer *answer,
			    struct string_table *strings)
{
	enum fast_math *found = &process->rules.modes.fast_math;

	process->fast_math_count = MIN(answer->site_count, SUSPECTS_MAX);
	for (unsigned i = 0; i < process->fast_math_count; i++)
		site_take_names(&process->fast_math[i], &answer->sites[i], strings);

	/* A program that is itself built that way has chosen the mode. */
	*found = answer->site_count > 0 ? FAST_MATH_LIBRARY : FAST_MATH_NONE;
	for (unsigned i = 0; i < answer->site_count; i++)
		if (string_intern(strings, answer->sites[i].object) == process->owner.executable)
			*found = FAST_MATH_EXECUTABLE;
}

void process_learn(struct process *process, const struct answer *answer,
		   struct string_table *strings)
{
	process->questions_open -= process->questions_open > 0;
	process->image_id = process->image_id ?: answer->image_id;
	if (answer->image_id && answer->image_id != process->image_id) {
		process->gone = true;
		return;
	}
	if (answer->executable[0])
		process->owner.executable = string_intern(strings, answer->executable);
	if (answer->build_id[0])
		process->build_id = string_intern(strings, answer->build_id);

	if (answer->question.type == QUESTION_PROGRAM)
		learn_program(process, answer, strings);
	else if (answer->question.type == QUESTION_FAST_MATH)
		learn_fast_math(process, answer, strings);
	else if (answer->question.ticket == TICKET_OF_FUNCTIONS)
		process_profile_learn(&process->profile, answer, strings);
}

void process_move_strings(struct process *process, const struct string_table *from,
			  struct string_table *to)
{
	record_move_strings(owner_fields, &process->owner, from, to);
	process_profile_move_strings(&process->profile, from, to);
	process->build_id = string_intern(to, string_get(from, process->build_id));
	for (unsigned i = 0; i < process->fast_math_count; i++)
		record_move_strings(site_fields, &process->fast_math[i], from, to);
}

void process_check_gone(struct process *process, bool (*has_ended)(uint32_t pid),
			uint64_t patience_ns, uint64_t now_ns)
{
	if (process->gone || now_ns < MAX(process->last_ns, process->checked_ns) + patience_ns)
		return;
	process->checked_ns = now_ns;
	process->gone = has_ended(process->identity.pid);
}

bool process_has_findings(const struct process *process)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (process->findings[kind])
			return true;
	return false;
}

bool process_is_known(const struct process *process)
{
	return process->knows_program || process->concluded;
}

bool process_diagnose(struct process *process, enum finding_kind kind, uint64_t now_ns,
		      struct diagnosis *ret)
{
	if (process->closed || !process_is_known(process) ||
	    (kinds[kind].compares_runs && process->awaits_end && !process->concluded))
		return false;
	process_rules_diagnose(&process->rules, kind, process->thresholds,
			       process->concluded ? process->last_ns : now_ns, ret);
	return true;
}

bool process_is_sick(const struct process *process)
{
	return process->sick_kinds != 0;
}

enum verdict process_verdict(const struct process *process, uint64_t now_ns)
{
	if (process_is_sick(process))
		return VERDICT_SICK;
	return !process->faulty_kinds &&
			       process_rules_vouch(&process->rules, process->thresholds, now_ns)
		       ? VERDICT_HEALTHY
		       : VERDICT_UNKNOWN;
}

struct process *process_table_spare(const struct process_table *table)
{
	uint32_t most = shares_most_of_a_user(&table->shares);
	struct process *spare = NULL;
	unsigned seen = 0;

	for (struct process *process = TAILQ_LAST(&table->by_age, process_list);
	     process && seen < SPARE_SEARCH; process = TAILQ_PREV(process, process_list, by_age)) {
		if (process_has_findings(process))
			continue;
		if (process->concluded)
			return process;

		int lead = spare ? shares_lead(&table->shares, process->holder, spare->holder) : 1;
		if (lead > 0 || (lead == 0 && process->samples < spare->samples))
			spare = process;
		seen += table->shares.of_user[process->holder.user] == most;
	}
	return spare;
}

void process_remove(struct process_table *table, struct process *process)
{
	TAILQ_REMOVE(&table->by_age, process, by_age);
	LIST_REMOVE(process, by_pid);
	table->count--;
	shares_give_back(&table->shares, process->holder);
	program_leave(process);
	symptoms_done(&process->rules.symptoms);
	process_profile_done(&process->profile);
	free(process->wide_code);
	free(process);
}

void process_table_done(struct process_table *table)
{
	while (!TAILQ_EMPTY(&table->by_age))
		process_remove(table, TAILQ_FIRST(&table->by_age));
}
