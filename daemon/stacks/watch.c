#include "daemon/stacks/watch.h"

#define RENEWAL_NS (3 * NS_PER_S)

/* The first stack is shown after this many hits with a caller, and later ones after a pause. */
#define FIRST_CHOICE_HITS 8
#define CHOICE_PAUSE_NS NS_PER_S
#define FRESH_NS (5 * NS_PER_S) /* A new finding does not settle for an older choice. */

#define PATIENCE_NS (10 * NS_PER_S) /* In a slot, before a rest. */
#define REST_MAX_NS (600 * NS_PER_S)

void watch_renew(struct watch *watch, unsigned kinds, uint64_t now_ns)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (kinds >> kind & 1)
			watch->searches[kind].asked_until_ns = now_ns + RENEWAL_NS;
}

unsigned watch_open_kinds(const struct watch *watch, uint64_t now_ns)
{
	unsigned kinds = 0;

	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		if (!watch->searches[kind].finished &&
		    now_ns < watch->searches[kind].asked_until_ns)
			kinds |= 1U << kind;
	return kinds;
}

bool watch_wants_slot(const struct watch *watch, uint64_t now_ns)
{
	return now_ns >= watch->rests_until_ns && watch_open_kinds(watch, now_ns);
}

void watch_count(struct watch *watch, unsigned kinds, const struct named_stack *stack)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		struct fault_search *search = &watch->searches[kind];

		if (!(kinds >> kind & 1) || search->finished)
			continue;
		search->votes = search->votes ?: calloc(1, sizeof(*search->votes));
		if (!search->votes)
			continue;
		votes_add(search->votes, stack);
		search->has_news = true;
		watch->has_pool |= stack->caller == NO_CALLER;
	}
}

static void drop_votes(struct fault_search *search)
{
	if (search->votes)
		votes_clear(search->votes);
	free(MOVE(search->votes));
}

static void choose(struct fault_search *search, uint64_t now_ns)
{
	const struct candidate *leader = votes_leader(search->votes);
	struct named_stack *copy =
		leader && leader->path != search->path ? named_stack_copy(leader->stack) : NULL;

	if (copy) {
		free(search->stack);
		search->stack = copy;
		search->path = leader->path;
		/* A count would start again if the watch were dropped and made anew. */
		search->version = MAX(now_ns, search->version + 1);
	}
	search->has_news = false;
	search->news_ns = 0;
	search->chosen_ns = now_ns;
	search->finished = votes_suffice(search->votes);
	if (search->finished)
		drop_votes(search);
}

/* Not at every hit, so that a finding does not change with each. */
static bool is_due(const struct fault_search *search, uint64_t now_ns)
{
	return votes_suffice(search->votes) || now_ns - search->news_ns >= CHOICE_PAUSE_NS ||
	       (!search->stack && search->votes->hits_with_caller >= FIRST_CHOICE_HITS);
}

void watch_choose(struct watch *watch, bool last, uint64_t now_ns)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		struct fault_search *search = &watch->searches[kind];

		if (search->has_news && !search->news_ns)
			search->news_ns = now_ns;
		if (search->has_news && (last || is_due(search, now_ns)))
			choose(search, now_ns);
	}
}

const struct named_stack *watch_read(struct watch *watch, enum finding_kind kind, uint64_t *version,
				     uint64_t now_ns)
{
	struct fault_search *search = &watch->searches[kind];

	/* A new finding may be about other code than an old search was. */
	if (*version == 0 && search->stack && now_ns - search->chosen_ns > FRESH_NS) {
		drop_votes(search);
		search->finished = search->has_news = false;
		search->news_ns = 0;
		search->chosen_ns = now_ns;
		watch->rests_until_ns = 0;
	}
	if (!search->stack || *version == search->version)
		return NULL;
	*version = search->version;
	return search->stack;
}

bool watch_is_pending(const struct watch *watch)
{
	bool pending = watch->open_stacks > 0;

	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++)
		pending |= watch->searches[kind].has_news;
	return pending;
}

void watch_spend(struct watch *watch, uint64_t ns, uint64_t now_ns)
{
	watch->spent_ns += ns;
	if (watch->spent_ns < PATIENCE_NS)
		return;
	watch->spent_ns = 0;
	watch->rest_ns = MIN(MAX(2 * watch->rest_ns, PATIENCE_NS), REST_MAX_NS);
	watch->rests_until_ns = now_ns + watch->rest_ns;
}

void watch_free(struct watch *watch)
{
	for (enum finding_kind kind = 0; kind < KIND_COUNT; kind++) {
		drop_votes(&watch->searches[kind]);
		free(watch->searches[kind].stack);
	}
	free(watch);
}
