#include "daemon/analysis/lookup_schedule.h"

#include <vecmond/text.h>

/* Marks a question for a process's table of time. Those for findings count up from 1. */
#define TICKET_OF_FUNCTIONS UINT64_MAX

/* A healthy process has its program looked up from this many samples on. */
#define PROGRAM_SAMPLES 10
#define PROGRAM_RETRY_NS (5 * NS_PER_S)

/* A fault has its file's path looked up from this many hits on. */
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
	process->lookups.open++;
	return true;
}

/* A file can be named after its process has ended only if its path was found before. */
static void ask_for_paths(struct lookup_schedule *schedule, struct process *process)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		const struct episode *episode = symptoms_episode(&process->rules.symptoms, kind);

		if (!episode || episode->total.hits < PATH_HITS ||
		    process->lookups.paths_asked >> kind & 1)
			continue;

		struct question question = { .type = QUESTION_SITES, .site_count = 1 };
		question.sites[0] = blame_worst(&episode->blame, 0)->location;
		ask(schedule, process, &question);
		process->lookups.paths_asked |= 1u << kind;
	}
}

void look_up_process(struct lookup_schedule *schedule, struct process *process)
{
	struct lookups *lookups = &process->lookups;
	bool has_symptoms = process_rules_has_symptoms(&process->rules);

	if (!lookups->asked_program && process->last_ns >= lookups->retry_program_ns &&
	    (process->samples >= PROGRAM_SAMPLES || has_symptoms || schedule->names_all))
		lookups->asked_program =
			ask(schedule, process, &(struct question){ .type = QUESTION_PROGRAM });
	if (!lookups->asked_fast_math && mode_watch_needs_files(&process->rules.modes))
		lookups->asked_fast_math =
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

	if (process->life >= LIFE_CONCLUDED || process->lookups.open > 0)
		return false;

	enum naming_need need =
		function_names_need(&profile->times, &profile->naming, process_has_ended(process));
	if (need == NAMES_NOT_NEEDED)
		return false;
	if (schedule->open >= OPEN_FOR_FUNCTIONS_MAX)
		return schedule->names_all;
	if (need == NAMES_CAN_WAIT && !schedule->names_all &&
	    (process_has_ended(process) || !joins_batch(schedule, now_ns)))
		return false;

	struct question question = { .type = QUESTION_SITES,
				     .ticket = TICKET_OF_FUNCTIONS,
				     .symbols = schedule->symbols };
	function_names_ask(&profile->times, &profile->naming, process_has_ended(process),
			   &question);
	ask(schedule, process, &question);
	return false;
}

void look_up_image(struct lookup_schedule *schedule, struct process *process, uint64_t now_ns)
{
	uint64_t asked_ns = MAX(process->lookups.asked_image_ns, process->last_ns);

	/* A process that sleeps may have exec'd unseen. The longer it sleeps, the rarer we ask. */
	if (process_has_ended(process) ||
	    now_ns < asked_ns + IMAGE_PATIENCE_NS + (asked_ns - process->last_ns) / 4)
		return;
	process->lookups.asked_image_ns = now_ns;
	ask(schedule, process, &(struct question){ .type = QUESTION_SITES });
}

uint64_t look_up_finding(struct lookup_schedule *schedule, struct process *process,
			 const struct raw_site sites[], unsigned count)
{
	struct question question = { .type = QUESTION_SITES,
				     .ticket = ++schedule->last_ticket,
				     .site_count = count,
				     .symbols = schedule->symbols };

	for (unsigned i = 0; i < count; i++)
		question.sites[i] = sites[i].location;
	return ask(schedule, process, &question) ? question.ticket : 0;
}

static void learn_program(struct process *process, const struct answer *answer,
			  struct string_table *strings)
{
	/* Its findings do not wait for a mount that stalls, and get the script's name later. */
	if (answer->incomplete) {
		process->lookups.asked_program = false;
		process->lookups.retry_program_ns = process->last_ns + PROGRAM_RETRY_NS;
	}
	process->owner.script = string_intern(strings, answer->script);
	process->lookups.knows_program = true;
	process->has_key = answer->executable[0] && !answer->script_unknown && !answer->incomplete;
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

	process->lookups.fast_math_count = MIN(answer->site_count, SUSPECTS_MAX);
	for (unsigned i = 0; i < process->lookups.fast_math_count; i++)
		site_take_names(&process->lookups.fast_math[i], &answer->sites[i], strings);

	/* A program that is itself built that way has chosen the mode. */
	*found = answer->site_count > 0 ? FAST_MATH_LIBRARY : FAST_MATH_NONE;
	for (unsigned i = 0; i < answer->site_count; i++)
		if (string_intern(strings, answer->sites[i].object) == process->owner.executable)
			*found = FAST_MATH_EXECUTABLE;
}

/* Returns false if the answer is about the program that has replaced the process. */
static bool learn_image(struct process *process, const struct answer *answer,
			struct string_table *strings)
{
	struct lookups *lookups = &process->lookups;

	lookups->image_id = lookups->image_id ?: answer->image_id;
	if (answer->image_id && answer->image_id != lookups->image_id) {
		process_advance(process, LIFE_ENDED);
		return false;
	}
	if (answer->executable[0])
		process->owner.executable = string_intern(strings, answer->executable);
	if (answer->build_id[0])
		lookups->build_id = string_intern(strings, answer->build_id);
	return true;
}

void lookups_learn(struct lookup_schedule *schedule, struct process *process,
		   const struct answer *answer, struct string_table *strings)
{
	const struct question *question = &answer->question;

	schedule->open--;
	if (!process)
		return;
	process->lookups.open -= process->lookups.open > 0;
	if (!learn_image(process, answer, strings))
		return;
	if (question->type == QUESTION_PROGRAM)
		learn_program(process, answer, strings);
	else if (question->type == QUESTION_FAST_MATH)
		learn_fast_math(process, answer, strings);
	else if (question->ticket == TICKET_OF_FUNCTIONS)
		process_profile_learn(&process->profile, answer, strings);
}

bool answer_is_for_a_finding(const struct answer *answer)
{
	return answer->question.ticket && answer->question.ticket != TICKET_OF_FUNCTIONS;
}
