#include "daemon/stacks/stacks.h"

#include "daemon/stacks/watch.h"

#include <vecmond/array.h>

#include <errno.h>

#define WATCHES_MAX PROFILED_MAX
#define WATCH_LIFE_NS (60 * NS_PER_S) /* After the process was last asked about. */
#define TURN_NS (2 * NS_PER_S)
#define OPEN_STACKS_MAX 64 /* Of one process, with the resolver. */

/* A process can load an interpreter at any time, so one without is asked again, ever less often. */
#define LAYOUT_PAUSE_MIN_NS (2 * NS_PER_S)
#define LAYOUT_PAUSE_MAX_NS (64 * NS_PER_S)

/* The processes whose stacks the sampler is to copy. */
struct sampler_list {
	struct stack_watch *items;
	size_t count;
};

struct stacks {
	struct stacks_options options;
	bool disabled;
	uint64_t now_ns; /* As of the last advance. */

	struct watch **watches;
	size_t watch_count;
	struct shares shares;
	uint64_t all_until_ns;

	/* As the sampler was last told. */
	struct sampler_list for_faults;
	struct sampler_list for_profiles;
	bool profiles_all;
};

int stacks_new(const struct stacks_options *options, struct stacks **ret)
{
	struct stacks *stacks = calloc(1, sizeof(*stacks));
	if (!stacks)
		return -ENOMEM;

	stacks->options = *options;
	*ret = stacks;
	return 0;
}

void stacks_enable(struct stacks *stacks, bool enabled)
{
	stacks->disabled = !enabled;
}

bool stacks_are_enabled(const struct stacks *stacks)
{
	return !stacks->disabled;
}

static struct watch *find(const struct stacks *stacks, const struct task_identity *task)
{
	for (size_t i = 0; i < stacks->watch_count; i++)
		if (is_same_image(&stacks->watches[i]->task, task))
			return stacks->watches[i];
	return NULL;
}

static void drop(struct stacks *stacks, size_t index)
{
	shares_give_back(&stacks->shares, stacks->watches[index]->holder);
	watch_free(stacks->watches[index]);
	stacks->watches[index] = stacks->watches[--stacks->watch_count];
}

/* The user who has most gives up the one that was asked about longest ago. */
static void make_room(struct stacks *stacks)
{
	size_t loser = 0;

	for (size_t i = 1; i < stacks->watch_count; i++) {
		const struct watch *each = stacks->watches[i], *worst = stacks->watches[loser];

		if (shares_prefer_to_drop(&stacks->shares, each->holder, worst->holder,
					  each->asked_ns < worst->asked_ns))
			loser = i;
	}
	drop(stacks, loser);
}

static struct watch *find_or_add(struct stacks *stacks, const struct task_identity *task)
{
	struct watch *watch = find(stacks, task);

	if (stacks->disabled)
		return NULL;
	if (!watch) {
		if (stacks->watch_count == WATCHES_MAX)
			make_room(stacks);

		CLEANUP(freep) struct watch *new = calloc(1, sizeof(*new));
		if (!new || !ARRAY_APPEND(stacks->watches, stacks->watch_count))
			return NULL;
		watch = stacks->watches[stacks->watch_count - 1] = MOVE(new);
		watch->holder = holder_of(task->uid, "");
		shares_take(&stacks->shares, watch->holder);
	}
	watch->task = *task;
	watch->asked_ns = stacks->now_ns;
	return watch;
}

static bool ask(struct stacks *stacks, const struct question *question, answer_handler *handler)
{
	return !stacks->disabled &&
	       stacks->options.ask(stacks->options.context, question, handler, stacks) == 0;
}

static void take_layout(void *context, const struct answer *answer)
{
	const struct stacks *stacks = context;
	struct watch *watch = find(stacks, &answer->question.task);

	if (!watch)
		return;
	watch->has_layout = true;
	watch->layout = answer->layout;
	watch->layout_pause_ns =
		MIN(MAX(2 * watch->layout_pause_ns, LAYOUT_PAUSE_MIN_NS), LAYOUT_PAUSE_MAX_NS);
	if (!watch->layout.interpreter)
		watch->layout_due_ns = stacks->now_ns + watch->layout_pause_ns;
}

static void ask_for_layout(struct stacks *stacks, struct watch *watch)
{
	const struct question question = { QUESTION_LAYOUT, .task = watch->task,
					   .for_profile = watch->has_layout };

	if (stacks->now_ns >= watch->layout_due_ns && ask(stacks, &question, take_layout))
		watch->layout_due_ns = UINT64_MAX;
}

/* Its stacks would lack their interpreter's frames before the layout is known. */
static void enlist(struct stacks *stacks, struct watch *watch, struct sampler_list *list)
{
	ask_for_layout(stacks, watch);
	if (watch->has_layout && ARRAY_APPEND(list->items, list->count))
		list->items[list->count - 1] =
			(struct stack_watch){ watch->task.pid, watch->layout };
}

/* The sampler has few slots for faults. Users take turns, and so do one user's processes. */
static struct watch *next_in_turn(const struct stacks *stacks, const struct shares *slots)
{
	struct watch *best = NULL;

	for (size_t i = 0; i < stacks->watch_count; i++) {
		struct watch *each = stacks->watches[i];

		if (each->has_slot || !watch_wants_slot(each, stacks->now_ns))
			continue;

		int lead = best ? shares_lead(slots, each->holder, best->holder) : -1;
		if (lead < 0 || (lead == 0 && each->spent_ns / TURN_NS < best->spent_ns / TURN_NS))
			best = each;
	}
	return best;
}

/* Returns whether that changed it. */
static bool replace_list(struct sampler_list *old, struct sampler_list new)
{
	bool changed = new.count != old->count;

	for (size_t i = 0; !changed && i < new.count; i++)
		changed = new.items[i].pid != old->items[i].pid ||
			  new.items[i].python.interpreter != old->items[i].python.interpreter;
	free(old->items);
	*old = new;
	return changed;
}

static void choose_for_faults(struct stacks *stacks)
{
	struct sampler_list list = { 0 };
	struct shares slots = { 0 };
	struct watch *watch;

	for (size_t n = 0; n < STACK_WATCHES_MAX && (watch = next_in_turn(stacks, &slots)); n++) {
		watch->has_slot = true;
		shares_take(&slots, watch->holder);
		enlist(stacks, watch, &list);
	}
	if (replace_list(&stacks->for_faults, list))
		stacks->options.watch(stacks->options.context, list.items, list.count);
}

static void choose_for_profiles(struct stacks *stacks)
{
	bool all = !stacks->disabled && stacks->now_ns < stacks->all_until_ns;
	struct sampler_list list = { 0 };

	for (size_t i = 0; i < stacks->watch_count; i++)
		if (stacks->now_ns < stacks->watches[i]->profiled_until_ns)
			enlist(stacks, stacks->watches[i], &list);
	if (replace_list(&stacks->for_profiles, list) || all != stacks->profiles_all)
		stacks->options.profile(stacks->options.context, all, list.items, list.count);
	stacks->profiles_all = all;
}

void stacks_advance(struct stacks *stacks, uint64_t now_ns)
{
	uint64_t passed_ns = now_ns - MIN(now_ns, stacks->now_ns);

	stacks->now_ns += passed_ns;
	for (size_t i = stacks->watch_count; i-- > 0;) {
		struct watch *watch = stacks->watches[i];

		if (watch->has_slot)
			watch_spend(watch, passed_ns, stacks->now_ns);
		watch->has_slot = false;
		watch_choose(watch, false, stacks->now_ns);
		if (stacks->now_ns > MAX(watch->asked_ns + WATCH_LIFE_NS, watch->profiled_until_ns))
			drop(stacks, i);
	}
	choose_for_faults(stacks);
	choose_for_profiles(stacks);
}

void stacks_watch_faults(struct stacks *stacks, const struct task_identity *task, unsigned kinds)
{
	struct watch *watch = kinds ? find_or_add(stacks, task) : NULL;

	if (!watch)
		return;
	watch_renew(watch, kinds, stacks->now_ns);
	/* At once and not at the next drain, for the sake of a short process. */
	if (stacks->for_faults.count < STACK_WATCHES_MAX)
		ask_for_layout(stacks, watch);
}

/* The ticket is the set of kinds of which the sample is a hit. */
static void take_stack(void *context, const struct answer *answer)
{
	struct watch *watch = find(context, &answer->question.task);

	if (watch && watch->open_stacks > 0)
		watch->open_stacks--;
	if (watch && answer->stack)
		watch_count(watch, (unsigned)answer->question.ticket, answer->stack);
}

void stacks_take(struct stacks *stacks, const struct capture *capture, unsigned hits)
{
	struct watch *watch = capture->stack ? find(stacks, &capture->task) : NULL;
	unsigned open = watch ? watch_open_kinds(watch, capture->time_ns) : 0;

	/* A pool's workers borrow the calling thread's stack, so then samples without hits help
	 * too. */
	if (!open || !(hits & open || watch->has_pool) || watch->open_stacks == OPEN_STACKS_MAX)
		return;

	const struct question question = { QUESTION_STACK, hits & open, capture->task,
					   .capture = capture };
	watch->open_stacks += ask(stacks, &question, take_stack);
}

const struct named_stack *stacks_read(struct stacks *stacks, const struct task_identity *task,
				      enum finding_kind kind, uint64_t *version)
{
	struct watch *watch = find(stacks, task);

	return watch ? watch_read(watch, kind, version, stacks->now_ns) : NULL;
}

bool stacks_pending(const struct stacks *stacks, const struct task_identity *task)
{
	const struct watch *watch = find(stacks, task);

	return watch && watch_is_pending(watch);
}

void stacks_finish(struct stacks *stacks)
{
	for (size_t i = 0; i < stacks->watch_count; i++)
		watch_choose(stacks->watches[i], true, stacks->now_ns);
}

void stacks_watch_process(struct stacks *stacks, const struct task_identity *task,
			  uint64_t until_ns)
{
	struct watch *watch = find_or_add(stacks, task);

	if (watch)
		watch->profiled_until_ns = MAX(watch->profiled_until_ns, until_ns);
}

void stacks_watch_all(struct stacks *stacks, uint64_t until_ns)
{
	stacks->all_until_ns = until_ns;
}

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	while (stacks->watch_count > 0)
		drop(stacks, 0);
	free((void *)stacks->watches);
	free(stacks->for_faults.items);
	free(stacks->for_profiles.items);
	free(stacks);
}
