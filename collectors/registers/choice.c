#include "collectors/registers/choice.h"

#include <vecmond/text.h>

#include <string.h>

static void add(struct choice *choice, const struct register_backend *backend)
{
	for (unsigned i = 0; i < choice->count; i++)
		if (choice->candidates[i] == backend)
			return;
	if (backend)
		choice->candidates[choice->count++] = backend;
}

/* Even at its widest, perf gives neither MXCSR nor the state of the upper halves. */
static void add_automatic(struct choice *choice)
{
	add(choice, choice->set->bpf);
	add(choice, choice->set->perf);
	if (choice->has_target)
		add(choice, choice->set->ptrace);
	add(choice, choice->set->clock);
}

void choice_begin(struct choice *choice, const struct backend_set *set, enum backend_choice wanted,
		  bool has_target)
{
	*choice = (struct choice){ .set = set, .wanted = wanted, .has_target = has_target };

	if (wanted == BACKEND_AUTO)
		add_automatic(choice);
	else if (wanted == BACKEND_BPF)
		add(choice, set->bpf);
	else
		add(choice, wanted == BACKEND_PERF ? set->perf : set->ptrace);
	if (choice->count == 0)
		problem_set(&choice->story, 0,
			    "vecmond cannot sample registers on this architecture, only on x86-64 "
			    "and arm64");
}

const struct register_backend *choice_next(struct choice *choice)
{
	return choice->next < choice->count ? choice->candidates[choice->next++] : NULL;
}

void choice_refused(struct choice *choice, const struct problem *why)
{
	struct problem named = *why;

	/* One cause, such as a missing privilege, often stops several. */
	if (strstr(choice->story.reason, why->reason))
		return;
	TEXT_FORMAT(named.reason, "%s: %s", choice->candidates[choice->next - 1]->name,
		    why->reason);
	problem_append(&choice->story, &named);
}

void choice_broke(struct choice *choice, const struct problem *why)
{
	choice_refused(choice, why);
	add_automatic(choice);
}

void choice_settled(struct choice *choice)
{
	if (choice->wanted == BACKEND_AUTO && choice->next == 1 && choice->count > 1)
		problem_set(&choice->story, 0,
			    "passed over: perf, which sees fewer registers, and ptrace, which "
			    "stops tasks");
}
