#include "daemon/analysis/finding_stack.h"

/* From this many hits on, a fault that is still being tested is worth a stack. */
#define HITS_WORTH_A_STACK 3

/* A mode or a lost speed-up is a state of the whole process, which any of its samples shows. */
static unsigned states_of(const struct process *process)
{
	unsigned states = 0;

	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		const struct program_finding *own = &process->program->findings[kind];

		if (own->entry && own->is_state && own->example == process)
			states |= 1U << kind;
	}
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
	return episode && episode->total.hits >= HITS_WORTH_A_STACK &&
	       episode_interest(episode, thresholds) != INTEREST_NONE;
}

static bool wants_stacks_of(const struct process *process, enum finding_kind kind)
{
	const struct episode *episode = symptoms_episode(&process->rules.symptoms, kind);
	const struct program_finding *own = &process->program->findings[kind];

	if (process_has_ended(process))
		return false;
	/* Ask early, so that a finding can come with its stack, and a short run has one. */
	if (!own->entry)
		return is_under_test(episode, process->thresholds);
	/* AVX-512 that the settings allow is no fault, and the C library may use it everywhere. */
	if (kinds[kind].family == &policy_rules && own->entry->finding.severity == SEVERITY_INFO)
		return false;
	if (own->stack_pid)
		return own->stack_pid == process->identity.pid;
	/* If the program's processes are short, the stack has to come from whichever runs now. */
	return process == own->example || (episode && !own->entry->finding.stack.frames);
}

/* Several processes share the finding. Once one has given a caller, only that one's stacks are
 * taken, so that the text does not flip. */
static bool attach(struct stacks *stacks, const struct process *process, enum finding_kind kind,
		   struct string_table *strings)
{
	struct program_finding *own = &process->program->findings[kind];
	struct finding *finding = &own->entry->finding;
	uint64_t version = own->stack_version;

	if (own->stack_pid && own->stack_pid != process->identity.pid)
		return false;

	const struct named_stack *stack = stacks_read(stacks, &process->identity, kind, &version);
	if (!stack || (stack->caller == NO_CALLER &&
		       (version <= own->stack_version || frame_is_known(&finding->stack.caller))))
		return false;
	own->stack_version = version;
	own->stack_pid = stack->caller == NO_CALLER ? 0 : process->identity.pid;
	finding->stack = named_stack_intern(stack, strings);
	return true;
}

bool finding_stack_update(struct stacks *stacks, struct program *program, enum finding_kind kind,
			  struct string_table *strings)
{
	const struct program_finding *own = &program->findings[kind];
	const struct process *process;

	if (!stacks)
		return false;

	bool changed = own->entry && attach(stacks, own->example, kind, strings);
	LIST_FOREACH(process, &program->processes, in_program) {
		if (wants_stacks_of(process, kind))
			stacks_watch_faults(stacks, &process->identity, 1U << kind);
		if (own->entry && process != own->example &&
		    symptoms_episode(&process->rules.symptoms, kind))
			changed |= attach(stacks, process, kind, strings);
	}
	return changed;
}
