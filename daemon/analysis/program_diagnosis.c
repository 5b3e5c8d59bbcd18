#include "daemon/analysis/program_diagnosis.h"

/* A fault in brief workers outlasts the pause between one and the next: this long, or so many times
 * the longest pause between its hits. */
#define BETWEEN_WORKERS_NS (5 * NS_PER_S)
#define LONGEST_GAPS 3

/* The evidence of one process alone is left to its own rules. */
#define CONTRIBUTORS_MIN 2

/* Prefers one whose executable is known, then one that still runs. After that the finding keeps the
 * example that it has, so that its text does not flip. */
static bool is_better_example(const struct process *process, const struct process *other,
			      enum finding_kind kind)
{
	const struct process *present = process->program->findings[kind].example;

	if (!other)
		return true;
	if (!process->owner.executable != !other->owner.executable)
		return process->owner.executable;
	if (process_has_ended(process) != process_has_ended(other))
		return process_has_ended(other);
	return other != present && (process == present || process->last_ns > other->last_ns);
}

static void diagnose_each(struct program *program, enum finding_kind kind, uint64_t now_ns,
			  struct program_diagnosis *ret)
{
	struct process *process;

	LIST_FOREACH(process, &program->processes, in_program) {
		struct diagnosis own;

		process->parts[kind].level = LEVEL_NONE;
		if (!process_diagnose(process, kind, now_ns, &own))
			continue;
		process->parts[kind].level = own.level;
		if (own.level == LEVEL_NONE) {
			ret->diagnosis.unobserved |=
				own.unobserved && process == program->findings[kind].example;
		} else if (own.level > ret->diagnosis.level ||
			   (own.level == ret->diagnosis.level &&
			    is_better_example(process, ret->example, kind))) {
			ret->diagnosis = own;
			ret->example = process;
		}
	}
}

/* A newcomer is here only by its command, such as python3, and may turn out to run another script.
 * So it counts once its program is known. */
static void count_contributors(struct program *program, enum finding_kind kind)
{
	struct process *process;

	LIST_FOREACH(process, &program->processes, in_program) {
		struct finding_part *part = &process->parts[kind];

		if (part->has_pool_hits && !part->is_contributor && process_is_known(process)) {
			part->is_contributor = true;
			program->contributors[kind]++;
		}
	}
}

static void forget_contributors(struct program *program, enum finding_kind kind)
{
	struct process *process;

	program->contributors[kind] = 0;
	LIST_FOREACH(process, &program->processes, in_program)
		process->parts[kind].has_pool_hits = process->parts[kind].is_contributor = false;
}

void program_forget_pool(struct program *program, enum finding_kind kind)
{
	symptoms_forget(&program->pool, kind);
	forget_contributors(program, kind);
}

/* Gives the pool's level to the processes whose own hits are like the pool's, and returns the best
 * example among them. NULL if all of them have ended, and no new one seems to be coming. */
static struct process *share_out(struct program *program, enum finding_kind kind,
				 const struct episode *pooled, uint64_t now_ns)
{
	uint64_t gap_ns = MAX(BETWEEN_WORKERS_NS, LONGEST_GAPS * pooled->memory.longest_gap_ns);
	bool goes_on = now_ns < pooled->memory.last_hit_ns + gap_ns;
	struct process *process, *example = NULL;

	LIST_FOREACH(process, &program->processes, in_program) {
		const struct episode *own = symptoms_episode(&process->rules.symptoms, kind);

		if (!own || !process_is_known(process) || !episode_resembles(own, pooled))
			continue;
		goes_on |= process->life != LIFE_CLOSED;
		process->parts[kind].level = MAX(process->parts[kind].level, pooled->level);
		if (is_better_example(process, example, kind))
			example = process;
	}
	return goes_on ? example : NULL;
}

static void diagnose_pool(struct program *program, enum finding_kind kind, uint64_t now_ns,
			  struct program_diagnosis *ret)
{
	const struct thresholds *thresholds = LIST_FIRST(&program->processes)->thresholds;
	bool was_open = symptoms_episode(&program->pool, kind);
	struct diagnosis diagnosis;

	symptoms_diagnose(&program->pool, kind, thresholds, now_ns, &diagnosis);
	const struct episode *pooled = symptoms_episode(&program->pool, kind);
	if (!pooled) {
		ret->diagnosis.unobserved |= was_open && diagnosis.unobserved;
		return forget_contributors(program, kind);
	}
	count_contributors(program, kind);
	if (program->contributors[kind] < CONTRIBUTORS_MIN ||
	    diagnosis.level < MAX(ret->diagnosis.level, LEVEL_INFO))
		return;

	struct process *example = share_out(program, kind, pooled, now_ns);
	if (!example)
		return;
	ret->processes = program->contributors[kind];
	if (diagnosis.level == ret->diagnosis.level)
		return;
	ret->example = example;
	ret->diagnosis = diagnosis;
	ret->diagnosis.raw = blame_worst(&example->rules.symptoms.episodes[kind]->blame, 0);
}

struct program_diagnosis program_diagnose(struct program *program, enum finding_kind kind,
					  uint64_t now_ns)
{
	struct program_diagnosis found = { 0 };

	diagnose_each(program, kind, now_ns, &found);
	diagnose_pool(program, kind, now_ns, &found);
	return found;
}
