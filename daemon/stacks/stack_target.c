#include "daemon/stacks/stack_target.h"

#define SUSPICION_NS (3 * NS_PER_S)
#define FIRST_CHOICE_HITS 8
#define CHOICE_PAUSE_NS NS_PER_S
#define FRESH_NS (5 * NS_PER_S)
#define PATIENCE_NS (10 * NS_PER_S)
#define REST_MAX_NS (600 * NS_PER_S)

void target_suspect(struct stack_target *target, unsigned kinds, uint64_t now_ns)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (kinds >> kind & 1)
			target->explanations[kind].suspected_until_ns = now_ns + SUSPICION_NS;
}

unsigned target_open_kinds(const struct stack_target *target, uint64_t now_ns)
{
	unsigned kinds = 0;

	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (!target->explanations[kind].finished &&
		    now_ns < target->explanations[kind].suspected_until_ns)
			kinds |= 1U << kind;
	return kinds;
}

void target_count(struct stack_target *target, unsigned kinds, const struct named_stack *stack,
		  uint64_t now_ns)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		struct explanation *explanation = &target->explanations[kind];

		if (!(kinds >> kind & 1) || explanation->finished)
			continue;
		explanation->votes = explanation->votes ?: calloc(1, sizeof(*explanation->votes));
		if (!explanation->votes)
			continue;
		votes_add(explanation->votes, stack);
		if (!TAKE(explanation->has_news, true))
			explanation->counted_ns = now_ns;
		target->has_workers |= stack->caller == NO_CALLER;
	}
}

static void drop_votes(struct explanation *explanation)
{
	if (explanation->votes)
		votes_clear(explanation->votes);
	free(MOVE(explanation->votes));
}

static void choose(struct explanation *explanation, uint64_t now_ns)
{
	const struct candidate *leader = votes_leader(explanation->votes);
	struct named_stack *copy = leader && leader->path != explanation->path
					   ? named_stack_copy(leader->stack)
					   : NULL;

	if (copy) {
		free(TAKE(explanation->stack, copy));
		explanation->path = leader->path;
		/* Unlike a count, this differs from any that the process had before it was
		 * forgotten. */
		explanation->version = MAX(now_ns, explanation->version + 1);
	}
	explanation->has_news = false;
	explanation->chosen_ns = now_ns;
	explanation->finished = votes_suffice(explanation->votes);
	if (explanation->finished)
		drop_votes(explanation);
}

/* Not at every hit, so that a finding does not change with each. */
static bool is_due(const struct explanation *explanation, uint64_t now_ns)
{
	return votes_suffice(explanation->votes) ||
	       now_ns - explanation->counted_ns >= CHOICE_PAUSE_NS ||
	       (!explanation->stack && explanation->votes->hits_with_caller >= FIRST_CHOICE_HITS);
}

void target_choose(struct stack_target *target, bool last, uint64_t now_ns)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		struct explanation *explanation = &target->explanations[kind];

		if (explanation->has_news && (last || is_due(explanation, now_ns)))
			choose(explanation, now_ns);
	}
}

const struct named_stack *target_read(struct stack_target *target, enum finding_kind kind,
				      uint64_t *version, uint64_t now_ns)
{
	struct explanation *explanation = &target->explanations[kind];

	/* A new finding may be about other code than an old suspicion was. */
	if (*version == 0 && explanation->stack && now_ns - explanation->chosen_ns > FRESH_NS) {
		drop_votes(explanation);
		explanation->finished = explanation->has_news = false;
		explanation->chosen_ns = now_ns;
		target->rests_until_ns = 0;
	}
	if (!explanation->stack || *version == explanation->version)
		return NULL;
	*version = explanation->version;
	return explanation->stack;
}

bool target_is_pending(const struct stack_target *target)
{
	bool pending = target->jobs > 0;

	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		pending |= target->explanations[kind].has_news;
	return pending;
}

void target_spend(struct stack_target *target, uint64_t ns, uint64_t now_ns)
{
	target->watched_ns += ns;
	if (target->watched_ns < PATIENCE_NS)
		return;
	target->watched_ns = 0;
	target->rest_ns = MIN(MAX(2 * target->rest_ns, PATIENCE_NS), REST_MAX_NS);
	target->rests_until_ns = now_ns + target->rest_ns;
}

void target_free(struct stack_target *target)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		drop_votes(&target->explanations[kind]);
		free(target->explanations[kind].stack);
	}
	free(target);
}
