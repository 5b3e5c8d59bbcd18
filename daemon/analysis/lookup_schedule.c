/* Decides what to ask the resolver and when, and files its answers. A question costs a thread's
 * wake-up, and symbols cost a process, so brief and healthy processes are spared them. */
#include "daemon/analysis/internal.h"

#include "daemon/analysis/hot_sites.h"
#include "daemon/resolver/resolver.h"

#include <vecmond/text.h>

#include <string.h>

#define PROGRAM_SAMPLES 10
#define PATH_HITS 3

/* Hot sites are named in batches, so that one symbolizer serves many processes. The pause between
 * batches grows for as long as they keep coming. */
#define HOT_SITES_SAMPLES 50
#define HOT_SITES_BATCH 16
#define HOT_SITES_PAUSE_MIN_NS (2 * NS_PER_S)
#define HOT_SITES_PAUSE_MAX_NS (64 * NS_PER_S)

/* Findings take the tickets after these. */
enum { TICKET_NONE, TICKET_HOT_SITES };

static bool ask(struct analysis *analysis, struct process *process, struct question *question)
{
	question->task = process->identity;
	if (resolver_ask(analysis->resolver, question) < 0)
		return false;
	analysis->questions_open++;
	process->questions_open++;
	return true;
}

/* A file can be named after its process has ended only if its path was found before. */
static void ask_for_paths(struct analysis *analysis, struct process *process)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		const struct episode *episode = process->rules.episodes[kind];

		if (!episode || episode->total.hits < PATH_HITS || process->paths_asked >> kind & 1)
			continue;

		struct question question = { .type = QUESTION_SITES, .site_count = 1 };
		question.sites[0] = blame_worst(&episode->blame, 0)->location;
		ask(analysis, process, &question);
		process->paths_asked |= 1u << kind;
	}
}

static bool ask_for_hot_sites(struct analysis *analysis, struct process *process, bool symbols)
{
	struct question question = { .type = QUESTION_SITES,
				     .ticket = TICKET_HOT_SITES,
				     .symbols = symbols && analysis->settings->workloads.symbols };

	hot_sites_ask(process->sites, &question);
	process->ask_sites_at = 2 * process->samples;
	return question.site_count > 0 && ask(analysis, process, &question);
}

void inquire_about_process(struct analysis *analysis, struct process *process)
{
	bool has_symptoms = process_rules_has_symptoms(&process->rules);

	if (!process->asked_program && (process->samples >= PROGRAM_SAMPLES || has_symptoms))
		process->asked_program =
			ask(analysis, process, &(struct question){ .type = QUESTION_PROGRAM });
	if (!process->asked_fast_math && mode_watch_needs_files(&process->rules.modes))
		process->asked_fast_math =
			ask(analysis, process, &(struct question){ .type = QUESTION_FAST_MATH });
	if (has_symptoms)
		ask_for_paths(analysis, process);
	if (for_one_command(analysis) && process->sites &&
	    process->samples >= MAX(process->ask_sites_at, HOT_SITES_SAMPLES))
		ask_for_hot_sites(analysis, process, false);
}

void inquire_about_hot_sites(struct analysis *analysis, uint64_t now_ns, bool final)
{
	struct process *process;
	unsigned asked = 0;

	if (!final && (for_one_command(analysis) || now_ns < analysis->hot_sites_due_ns))
		return;
	TAILQ_FOREACH(process, &analysis->processes.by_age, by_age) {
		bool due = final || (!process->gone && process->samples >= process->ask_sites_at);

		if (due && process->sites && process->samples >= HOT_SITES_SAMPLES)
			asked += ask_for_hot_sites(analysis, process, true);
		if (asked == HOT_SITES_BATCH)
			break;
	}
	if (asked == 0)
		return;

	bool rested = now_ns > analysis->hot_sites_due_ns + HOT_SITES_PAUSE_MAX_NS;
	uint64_t pause_ns =
		rested ? 0 : MIN(2 * analysis->hot_sites_pause_ns, HOT_SITES_PAUSE_MAX_NS);

	analysis->hot_sites_pause_ns = MAX(pause_ns, HOT_SITES_PAUSE_MIN_NS);
	analysis->hot_sites_due_ns = now_ns + analysis->hot_sites_pause_ns;
}

void inquire_about_finding(struct analysis *analysis, struct process *process,
			   struct finding_entry *entry, const struct raw_site *const raw_sites[],
			   unsigned count)
{
	struct question question = { .type = QUESTION_SITES,
				     .ticket = TICKET_HOT_SITES + ++analysis->last_ticket,
				     .site_count = count,
				     .symbols = analysis->settings->workloads.symbols };

	for (unsigned i = 0; i < count; i++)
		question.sites[i] = raw_sites[i]->location;
	entry->ticket = ask(analysis, process, &question) ? question.ticket : TICKET_NONE;
}

static void learn_program(struct analysis *analysis, struct process *process,
			  const struct answer *answer)
{
	const struct baselines *saved_run = analysis->options.saved_run;
	struct baseline_match *match = &process->rules.match;

	match->looked_up = true;
	if (!answer->executable[0] || answer->script_unknown)
		return;

	process->has_key = true;
	process->key = (struct program_key){ .script_hash = answer->script_hash,
					     .arguments_hash = answer->arguments_hash };
	TEXT_COPY(process->key.executable, text_base_name(answer->executable));
	if (!saved_run)
		TEXT_COPY(process->key.workload, process->owner.workload);
	*match = baselines_find(saved_run ? saved_run : &analysis->baselines, &process->key);
	match->same_arguments |= saved_run != NULL;
}

static void learn_fast_math(struct process *process, const struct answer *answer)
{
	enum fast_math *found = &process->rules.modes.fast_math;

	*found = FAST_MATH_NONE;
	if (answer->site_count == 0 ||
	    !(process->fast_math = calloc(1, sizeof(*process->fast_math))))
		return;
	process->fast_math->count = MIN(answer->site_count, SUSPECTS_MAX);
	memcpy(process->fast_math->sites, answer->sites,
	       process->fast_math->count * sizeof(struct site));

	/* A program that is itself built that way has chosen the mode. */
	*found = FAST_MATH_LIBRARY;
	for (unsigned i = 0; i < answer->site_count; i++)
		if (strcmp(answer->sites[i].object, process->owner.executable) == 0)
			*found = FAST_MATH_EXECUTABLE;
}

static void learn_about_process(struct analysis *analysis, struct process *process,
				const struct answer *answer)
{
	process->questions_open -= process->questions_open > 0;
	if (answer->executable[0])
		TEXT_COPY(process->owner.executable, answer->executable);
	if (answer->build_id[0])
		TEXT_COPY(process->build_id, answer->build_id);

	if (answer->question.type == QUESTION_PROGRAM)
		learn_program(analysis, process, answer);
	else if (answer->question.type == QUESTION_FAST_MATH)
		learn_fast_math(process, answer);
	else if (answer->question.ticket == TICKET_HOT_SITES && process->sites)
		hot_sites_learn(process->sites, answer);
}

static void learn_about_finding(struct analysis *analysis, const struct answer *answer)
{
	struct finding_entry *entry =
		finding_table_find_ticket(&analysis->findings, answer->question.ticket);
	if (!entry)
		return;

	struct finding *finding = &entry->finding;
	for (unsigned i = 0; i < MIN(answer->site_count, 1 + finding->suspect_count); i++)
		site_take_names(i == 0 ? &finding->site : &finding->suspects[i - 1],
				&answer->sites[i]);
	if (answer->executable[0])
		TEXT_COPY(finding->owner.executable, answer->executable);
	entry->ticket = TICKET_NONE;
	casework_commit(analysis, entry);
}

void take_answers(struct analysis *analysis)
{
	struct answer answer;

	while (resolver_take(analysis->resolver, &answer)) {
		struct process *process = process_find(&analysis->processes, &answer.question.task);

		analysis->questions_open--;
		if (process)
			learn_about_process(analysis, process, &answer);
		if (answer.question.ticket > TICKET_HOT_SITES)
			learn_about_finding(analysis, &answer);
	}
}
