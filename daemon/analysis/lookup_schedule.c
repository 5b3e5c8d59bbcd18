#include "daemon/analysis/lookup_schedule.h"

#include "daemon/analysis/hot_sites.h"

#define PROGRAM_SAMPLES 10
#define PATH_HITS 3
#define IMAGE_PATIENCE_NS (2 * NS_PER_S)

/* Hot sites are named in batches, so that one symbolizer serves many processes. The pause between
 * batches grows for as long as they keep coming. */
#define HOT_SITES_SAMPLES 50
#define HOT_SITES_BATCH 16
#define HOT_SITES_PAUSE_MIN_NS (2 * NS_PER_S)
#define HOT_SITES_PAUSE_MAX_NS (64 * NS_PER_S)

static bool ask(struct lookup_schedule *schedule, struct process *process,
		struct question *question)
{
	question->task = process->identity;
	if (!schedule->asker.ask(schedule->asker.context, question))
		return false;
	schedule->open++;
	process->questions_open++;
	return true;
}

/* A file can be named after its process has ended only if its path was found before. */
static void ask_for_paths(struct lookup_schedule *schedule, struct process *process)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		const struct episode *episode = symptoms_episode(&process->rules.symptoms, kind);

		if (!episode || episode->total.hits < PATH_HITS || process->paths_asked >> kind & 1)
			continue;

		struct question question = { .type = QUESTION_SITES, .site_count = 1 };
		question.sites[0] = blame_worst(&episode->blame, 0)->location;
		ask(schedule, process, &question);
		process->paths_asked |= 1u << kind;
	}
}

static bool ask_for_hot_sites(struct lookup_schedule *schedule, struct process *process,
			      bool symbols)
{
	struct question question = { .type = QUESTION_SITES,
				     .symbols = symbols && schedule->symbols };

	hot_sites_ask(process->sites, &question);
	process->ask_sites_at = 2 * process->samples;
	return question.site_count > 0 && ask(schedule, process, &question);
}

void look_up_process(struct lookup_schedule *schedule, struct process *process)
{
	bool has_symptoms = process_rules_has_symptoms(&process->rules);

	if (!process->asked_program &&
	    (process->samples >= PROGRAM_SAMPLES || has_symptoms || schedule->name_sites_last))
		process->asked_program =
			ask(schedule, process, &(struct question){ .type = QUESTION_PROGRAM });
	if (!process->asked_fast_math && mode_watch_needs_files(&process->rules.modes))
		process->asked_fast_math =
			ask(schedule, process, &(struct question){ .type = QUESTION_FAST_MATH });
	if (has_symptoms)
		ask_for_paths(schedule, process);
	if (schedule->name_sites_last && process->sites &&
	    process->samples >= MAX(process->ask_sites_at, HOT_SITES_SAMPLES))
		ask_for_hot_sites(schedule, process, false);
}

void look_up_functions(struct lookup_schedule *schedule, struct process *process)
{
	/* Advice must not crowd out the questions of findings. */
	if (process->concluded || schedule->open >= HOT_SITES_BATCH ||
	    !process_profile_needs_names(&process->profile, process->gone))
		return;

	struct question question = { .type = QUESTION_SITES, .symbols = schedule->symbols };
	process_profile_ask(&process->profile, process->gone, &question);
	ask(schedule, process, &question);
}

void look_up_image(struct lookup_schedule *schedule, struct process *process, uint64_t now_ns)
{
	uint64_t asked_ns = MAX(process->asked_image_ns, process->last_ns);

	/* The longer it has slept, the less often. */
	if (process->gone ||
	    now_ns < asked_ns + IMAGE_PATIENCE_NS + (asked_ns - process->last_ns) / 4)
		return;
	process->asked_image_ns = now_ns;
	ask(schedule, process, &(struct question){ .type = QUESTION_SITES });
}

static bool has_sites_to_name(const struct process *process)
{
	return process->sites && process->samples >= HOT_SITES_SAMPLES;
}

void look_up_hot_sites(struct lookup_schedule *schedule, struct process_table *table,
		       uint64_t now_ns)
{
	struct process *process;
	unsigned asked = 0;

	if (schedule->name_sites_last || now_ns < schedule->hot_sites_due_ns)
		return;
	TAILQ_FOREACH(process, &table->by_age, by_age)
		if (asked < HOT_SITES_BATCH && has_sites_to_name(process) && !process->gone &&
		    (process->samples >= process->ask_sites_at ||
		     hot_sites_lack_a_name(process->sites)))
			asked += ask_for_hot_sites(schedule, process, true);
	if (asked == 0)
		return;

	bool rested = now_ns > schedule->hot_sites_due_ns + HOT_SITES_PAUSE_MAX_NS;
	uint64_t pause_ns =
		rested ? 0 : MIN(2 * schedule->hot_sites_pause_ns, HOT_SITES_PAUSE_MAX_NS);

	schedule->hot_sites_pause_ns = MAX(pause_ns, HOT_SITES_PAUSE_MIN_NS);
	schedule->hot_sites_due_ns = now_ns + schedule->hot_sites_pause_ns;
}

void look_up_last_hot_sites(struct lookup_schedule *schedule, struct process_table *table)
{
	struct process *process;

	TAILQ_FOREACH(process, &table->by_age, by_age)
		if (schedule->open < HOT_SITES_BATCH && has_sites_to_name(process) &&
		    !TAKE(process->asked_last_sites, true))
			ask_for_hot_sites(schedule, process, true);
}

uint64_t look_up_finding(struct lookup_schedule *schedule, struct process *process,
			 const struct raw_site *const raw_sites[], unsigned count)
{
	struct question question = { .type = QUESTION_SITES,
				     .ticket = ++schedule->last_ticket,
				     .site_count = count,
				     .symbols = schedule->symbols };

	for (unsigned i = 0; i < count; i++)
		question.sites[i] = raw_sites[i]->location;
	return ask(schedule, process, &question) ? question.ticket : 0;
}
