#include "daemon/analysis/finding_stack.h"

#include <string.h>

#define SUSPECT_HITS 3

/* A mode or a lost speed-up is a state of the whole process, which any of its samples shows. */
static unsigned states_of(const struct process *process)
{
	unsigned states = 0;

	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (!kinds[kind].hits && process->findings[kind] &&
		    strcmp(process->findings[kind]->finding.evidence.rule, RULE_SLOW_LIBRARY) != 0)
			states |= 1U << kind;
	return states;
}

void finding_stack_take(struct stacks *stacks, const struct process *process,
			const struct capture *capture, bool judged)
{
	if (stacks && capture->stack)
		stacks_take(stacks, capture,
			    judged ? process->rules.hit_kinds | states_of(process) : 0);
}

static bool is_under_test(const struct episode *episode, const struct thresholds *thresholds)
{
	return episode && episode->total.hits >= SUSPECT_HITS &&
	       episode_interest(episode, thresholds) != INTEREST_NONE;
}

/* Before there is a finding too, so that it can come with its stack, and a short run has one. */
static bool is_suspect(const struct process *process, enum finding_kind kind,
		       const struct process *speaker)
{
	const struct episode *own = symptoms_episode(&process->rules.symptoms, kind);
	const struct finding_entry *entry = speaker ? speaker->findings[kind] : NULL;

	if (process->gone)
		return false;
	if (!entry)
		return is_under_test(own, process->thresholds);
	/* What policy allows is no fault, and on some CPUs the C library does it in every process.
	 */
	if (kinds[kind].hits && !kinds[kind].grade && entry->finding.severity == SEVERITY_INFO)
		return false;
	if (entry->stack_pid)
		return entry->stack_pid == process->identity.pid;
	/* The finding of a program whose processes are short needs whichever runs now. */
	return process == speaker || (own && !entry->finding.stack.frames);
}

/* The first process to give a caller keeps the word. */
static bool attach(struct stacks *stacks, const struct process *process, enum finding_kind kind,
		   struct finding_entry *entry, struct string_table *strings)
{
	uint64_t version = entry->stack_version;
	const struct named_stack *stack =
		!entry->stack_pid || entry->stack_pid == process->identity.pid
			? stacks_read(stacks, &process->identity, kind, &version)
			: NULL;

	if (!stack ||
	    (stack->caller == NO_CALLER &&
	     (version <= entry->stack_version || frame_is_known(&entry->finding.stack.caller))))
		return false;
	entry->stack_version = version;
	entry->stack_pid = stack->caller == NO_CALLER ? 0 : process->identity.pid;
	entry->finding.stack = named_stack_intern(stack, strings);
	return true;
}

bool finding_stack_update(struct stacks *stacks, const struct program *program,
			  enum finding_kind kind, const struct process *speaker,
			  struct string_table *strings)
{
	struct finding_entry *entry = speaker ? speaker->findings[kind] : NULL;
	const struct process *process;
	bool changed = false;

	if (!stacks)
		return false;
	if (entry)
		changed = attach(stacks, speaker, kind, entry, strings);
	LIST_FOREACH(process, &program->processes, in_program) {
		if (is_suspect(process, kind, speaker))
			stacks_suspect(stacks, &process->identity, 1U << kind);
		if (entry && process != speaker && symptoms_episode(&process->rules.symptoms, kind))
			changed |= attach(stacks, process, kind, entry, strings);
	}
	return changed;
}
