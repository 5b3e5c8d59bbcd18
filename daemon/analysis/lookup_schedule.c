#include "daemon/analysis/lookup_schedule.h"

#define PROGRAM_SAMPLES 10
#define PATH_HITS 3
#define IMAGE_PATIENCE_NS (2 * NS_PER_S)

/* Names that can wait are asked for in batches, so that one symbolizer serves many processes. The
 * pause between batches grows for as long as they keep coming. */
#define BATCH_PAUSE_MIN_NS (2 * NS_PER_S)
#define BATCH_PAUSE_MAX_NS (64 * NS_PER_S)

/* With this many questions open, functions wait: they must not crowd out those of findings. */
#define OPEN_FOR_FUNCTIONS_MAX 16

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

void look_up_process(struct lookup_schedule *schedule, struct process *process)
{
	bool has_symptoms = process_rules_has_symptoms(&process->rules);

	if (!process->asked_program &&
	    (process->samples >= PROGRAM_SAMPLES || has_symptoms || schedule->names_all))
		process->asked_program =
			ask(schedule, process, &(struct question){ .type = QUESTION_PROGRAM });
	if (!process->asked_fast_math && mode_watch_needs_files(&process->rules.modes))
		process->asked_fast_math =
			ask(schedule, process, &(struct question){ .type = QUESTION_FAST_MATH });
	if (has_symptoms)
		ask_for_paths(schedule, process);
}

/* Whether a batch is being asked at this moment. Begins one if it is due. */
static bool joins_batch(struct lookup_schedule *schedule, uint64_t now_ns)
{
	uint64_t due_ns = schedule->batch_ns + schedule->batch_pause_ns;

	if (now_ns < due_ns)
		return now_ns == schedule->batch_ns;

	bool has_rested = now_ns > due_ns + BATCH_PAUSE_MAX_NS;
	schedule->batch_ns = now_ns;
	schedule->batch_pause_ns =
		has_rested ? BATCH_PAUSE_MIN_NS
			   : MIN(MAX(2 * schedule->batch_pause_ns, BATCH_PAUSE_MIN_NS),
				 BATCH_PAUSE_MAX_NS);
	return true;
}

bool look_up_functions(struct lookup_schedule *schedule, struct process *process, uint64_t now_ns)
{
	struct process_profile *profile = &process->profile;

	if (process->concluded || process->questions_open > 0)
		return false;

	enum naming_need need =
		function_names_need(&profile->times, &profile->naming, process->gone);
	if (need == NAMES_NOT_NEEDED)
		return false;
	if (schedule->open >= OPEN_FOR_FUNCTIONS_MAX)
		return schedule->names_all;
	if (need == NAMES_CAN_WAIT && !schedule->names_all &&
	    (process->gone || !joins_batch(schedule, now_ns)))
		return false;

	struct question question = { .type = QUESTION_SITES,
				     .ticket = TICKET_OF_FUNCTIONS,
				     .symbols = schedule->symbols };
	function_names_ask(&profile->times, &profile->naming, process->gone, &question);
	ask(schedule, process, &question);
	return false;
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
