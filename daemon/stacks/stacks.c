#include "daemon/stacks/stacks.h"

#include "daemon/stacks/address_space.h"
#include "daemon/stacks/stack_target.h"
#include "daemon/stacks/stack_worker.h"

#include <vecmond/array.h>

#include <errno.h>
#include <poll.h>

#define TARGETS_MAX PROFILED_MAX
#define TARGET_LIFE_NS (60 * NS_PER_S)
#define TURN_NS (2 * NS_PER_S)
#define QUEUED_BYTES_MAX (24 << 20) /* One tick of a large host fits. */
#define TICKETS_MAX 2048 /* With more, the last would be named after its profile was served. */
#define TARGET_JOBS_MAX 64
#define SAME_TICK_NS (400 * NS_PER_US)

struct watch_list {
	struct stack_watch *watches;
	size_t count;
};

struct stacks {
	struct stacks_options options;
	struct work_queue *queue;
	struct stack_job **batch; /* Those of this drain, which the queue has yet to get. */
	size_t batch_count;
	size_t tickets;	     /* That have not come back. */
	size_t queued_bytes; /* With the batch. */
	struct stack_target **targets;
	size_t target_count;
	uint64_t advanced_ns;
	struct watch_list watched; /* As last announced. */
	struct watch_list profiled;
	bool profiles_all;
	uint64_t all_wanted_until_ns;
	bool disabled;
};

int stacks_new(const struct stacks_options *options, struct stacks **ret)
{
	CLEANUP(freep) struct stacks *stacks = calloc(1, sizeof(*stacks));
	if (!stacks)
		return -ENOMEM;
	stacks->options = *options;

	int r = stack_queue_new(&stacks->queue);
	if (r >= 0)
		*ret = MOVE(stacks);
	return r;
}

void stacks_enable(struct stacks *stacks, bool enabled)
{
	stacks->disabled = !enabled;
}

int stacks_fd(const struct stacks *stacks)
{
	return lookup_queue_fd(stacks->queue);
}

static struct stack_target *find(const struct stacks *stacks, const struct task_identity *task)
{
	for (size_t i = 0; i < stacks->target_count; i++)
		if (is_same_image(&stacks->targets[i]->task, task))
			return stacks->targets[i];
	return NULL;
}

static void drop(struct stacks *stacks, size_t index)
{
	target_free(stacks->targets[index]);
	stacks->targets[index] = stacks->targets[--stacks->target_count];
}

/* A user who has half of the places gives up one of their own. */
static void make_room(struct stacks *stacks, uint32_t uid)
{
	size_t own = 0, oldest = SIZE_MAX;

	for (size_t i = 0; i < stacks->target_count; i++)
		own += stacks->targets[i]->task.uid == uid;
	for (size_t i = 0; i < stacks->target_count; i++)
		if ((own < TARGETS_MAX / 2 || stacks->targets[i]->task.uid == uid) &&
		    (oldest == SIZE_MAX ||
		     stacks->targets[i]->asked_ns < stacks->targets[oldest]->asked_ns))
			oldest = i;
	drop(stacks, oldest);
}

static struct stack_target *ask_about(struct stacks *stacks, const struct task_identity *task)
{
	struct stack_target *target = find(stacks, task);

	if (stacks->disabled)
		return NULL;
	if (!target) {
		if (stacks->target_count == TARGETS_MAX)
			make_room(stacks, task->uid);

		CLEANUP(freep) struct stack_target *new = calloc(1, sizeof(*new));
		if (!new || !ARRAY_APPEND(stacks->targets, stacks->target_count))
			return NULL;
		target = stacks->targets[stacks->target_count - 1] = MOVE(new);
	}
	target->task = *task;
	target->asked_ns = clock_ns(CLOCK_MONOTONIC);
	return target;
}

/* Profiles get half of the queue, so that they never keep a finding from its stack. */
static int submit(struct stacks *stacks, enum job_purpose purpose, const struct capture *capture,
		  uint64_t ticket, unsigned hits)
{
	if (stacks->disabled)
		return -EPERM;
	if (stacks->queued_bytes > QUEUED_BYTES_MAX / (purpose == FOR_TICKET ? 2 : 1))
		return -EBUSY;

	CLEANUP(stack_job_freep) struct stack_job *job = stack_job_new(purpose, capture);
	if (!job || !ARRAY_APPEND(stacks->batch, stacks->batch_count))
		return -ENOMEM;
	job->ticket = ticket;
	job->hits = hits;
	stacks->queued_bytes += job->work.size;
	stacks->batch[stacks->batch_count - 1] = MOVE(job);
	return 0;
}

/* A pool's worker borrows the calling thread's last stack, which must be that of the same tick. */
static int callers_first(const void *left, const void *right)
{
	const struct stack_job *a = *(struct stack_job *const *)left,
			       *b = *(struct stack_job *const *)right;
	uint64_t a_ns = a->time_ns + (a->task.tid != a->task.pid) * SAME_TICK_NS;
	uint64_t b_ns = b->time_ns + (b->task.tid != b->task.pid) * SAME_TICK_NS;

	return (a_ns > b_ns) - (a_ns < b_ns);
}

static void queue_batch(struct stacks *stacks)
{
	if (stacks->batch_count == 0)
		return;
	qsort((void *)stacks->batch, stacks->batch_count, sizeof(*stacks->batch), callers_first);
	for (size_t i = 0; i < stacks->batch_count; i++)
		lookup_queue_add(stacks->queue, &stacks->batch[i]->work);
	free((void *)MOVE(stacks->batch));
	stacks->batch_count = 0;
}

static void take_result(struct stacks *stacks, const struct stack_job *job)
{
	struct stack_target *target = find(stacks, &job->task);

	if (job->purpose == FOR_TICKET) {
		stacks->tickets--;
		stacks->options.named(stacks->options.context, job->ticket, job->named);
	}
	if (!target)
		return;
	if (job->done)
		target->python = job->python;
	if (job->purpose == FOR_LAYOUT)
		target->layout_state = LAYOUT_KNOWN;
	if (job->purpose == FOR_VOTES && target->jobs > 0)
		target->jobs--;
	if (job->purpose == FOR_VOTES && job->named)
		target_count(target, job->hits, job->named, clock_ns(CLOCK_MONOTONIC));
}

/* If it waits, that is for all of them, and it returns the last. */
static struct stack_job *take_results(struct stacks *stacks, bool wait)
{
	queue_batch(stacks);
	while (stacks->queued_bytes > 0) {
		CLEANUP(stack_job_freep)
		struct stack_job *job = (struct stack_job *)lookup_queue_take(stacks->queue);

		if (!job && !wait)
			break;
		if (!job) {
			poll(&(struct pollfd){ .fd = stacks_fd(stacks), .events = POLLIN }, 1, 100);
			continue;
		}
		stacks->queued_bytes -= job->work.size;
		take_result(stacks, job);
		if (wait && stacks->queued_bytes == 0)
			return MOVE(job);
	}
	return NULL;
}

static void ask_for_layout(struct stacks *stacks, struct stack_target *target)
{
	if (target->layout_state == LAYOUT_UNKNOWN &&
	    submit(stacks, FOR_LAYOUT, &(struct capture){ .task = target->task }, 0, 0) == 0) {
		target->layout_state = LAYOUT_ASKED;
		queue_batch(stacks);
	}
}

/* Its stacks would lack their Python frames before the layout is known. */
static void enlist(struct stacks *stacks, struct stack_target *target, struct watch_list *list)
{
	ask_for_layout(stacks, target);

	struct stack_watch *watch = target->layout_state == LAYOUT_KNOWN
					    ? ARRAY_APPEND(list->watches, list->count)
					    : NULL;
	if (watch)
		*watch = (struct stack_watch){ target->task.pid, target->python };
}

/* Users take turns, and so do one user's processes. */
static struct stack_target *next_to_watch(const struct stacks *stacks,
					  struct stack_target *const chosen[], size_t count,
					  uint64_t now_ns)
{
	struct stack_target *best = NULL;
	uint64_t best_rank = UINT64_MAX;

	for (size_t i = 0; i < stacks->target_count; i++) {
		struct stack_target *target = stacks->targets[i];
		uint64_t rank = target->watched_ns / TURN_NS;

		for (size_t c = 0; c < count; c++)
			rank += (uint64_t)(chosen[c]->task.uid == target->task.uid) << 32;
		if (rank < best_rank && !target->watched && now_ns >= target->rests_until_ns &&
		    target_open_kinds(target, now_ns)) {
			best = target;
			best_rank = rank;
		}
	}
	return best;
}

/* Returns whether that changed it. */
static bool replace_list(struct watch_list *old, struct watch_list new)
{
	bool changed = new.count != old->count;

	for (size_t i = 0; !changed && i < new.count; i++)
		changed = new.watches[i].pid != old->watches[i].pid ||
			  new.watches[i].python.interpreter != old->watches[i].python.interpreter;
	free(TAKE(*old, new).watches);
	return changed;
}

static void choose_watches(struct stacks *stacks, uint64_t now_ns)
{
	struct watch_list watched = { 0 }, profiled = { 0 };
	struct stack_target *chosen[STACK_WATCHES_MAX];
	bool all = !stacks->disabled && now_ns < stacks->all_wanted_until_ns;

	for (size_t n = 0;
	     n < STACK_WATCHES_MAX && (chosen[n] = next_to_watch(stacks, chosen, n, now_ns)); n++) {
		chosen[n]->watched = true;
		enlist(stacks, chosen[n], &watched);
	}
	for (size_t i = 0; i < stacks->target_count; i++)
		if (now_ns < stacks->targets[i]->wanted_until_ns)
			enlist(stacks, stacks->targets[i], &profiled);
	if (replace_list(&stacks->watched, watched))
		stacks->options.watch(stacks->options.context, watched.watches, watched.count);
	if (replace_list(&stacks->profiled, profiled) || all != stacks->profiles_all)
		stacks->options.profile(stacks->options.context, all, profiled.watches,
					profiled.count);
	stacks->profiles_all = all;
}

void stacks_advance(struct stacks *stacks, uint64_t now_ns)
{
	take_results(stacks, false);
	now_ns = MAX(now_ns, clock_ns(CLOCK_MONOTONIC));
	for (size_t i = stacks->target_count; i-- > 0;) {
		struct stack_target *target = stacks->targets[i];

		if (TAKE(target->watched, false))
			target_spend(target, now_ns - stacks->advanced_ns, now_ns);
		target_choose(target, false, now_ns);
		if (now_ns > MAX(target->asked_ns + TARGET_LIFE_NS, target->wanted_until_ns))
			drop(stacks, i);
	}
	stacks->advanced_ns = now_ns;
	choose_watches(stacks, now_ns);
}

void stacks_suspect(struct stacks *stacks, const struct task_identity *task, unsigned kinds)
{
	struct stack_target *target = kinds ? ask_about(stacks, task) : NULL;

	if (!target)
		return;
	target_suspect(target, kinds, target->asked_ns);
	/* At once and not at the next drain, for the sake of a short process. */
	if (stacks->watched.count < STACK_WATCHES_MAX)
		ask_for_layout(stacks, target);
}

void stacks_take(struct stacks *stacks, const struct capture *capture, unsigned hits)
{
	struct stack_target *target = capture->stack ? find(stacks, &capture->task) : NULL;
	unsigned open = target ? target_open_kinds(target, clock_ns(CLOCK_MONOTONIC)) : 0;

	/* Any sample can be of the thread that has called a pool. */
	if (open && (hits & open || target->has_workers) && target->jobs < TARGET_JOBS_MAX &&
	    submit(stacks, FOR_VOTES, capture, 0, hits & open) == 0)
		target->jobs++;
}

const struct named_stack *stacks_read(struct stacks *stacks, const struct task_identity *task,
				      enum finding_kind kind, uint64_t *version)
{
	struct stack_target *target = find(stacks, task);

	return target ? target_read(target, kind, version, clock_ns(CLOCK_MONOTONIC)) : NULL;
}

bool stacks_pending(const struct stacks *stacks, const struct task_identity *task)
{
	const struct stack_target *target = find(stacks, task);

	return target && target_is_pending(target);
}

void stacks_finish(struct stacks *stacks)
{
	struct stack_job *last = take_results(stacks, true);

	stack_job_freep(&last);
	for (size_t i = 0; i < stacks->target_count; i++)
		target_choose(stacks->targets[i], true, clock_ns(CLOCK_MONOTONIC));
}

void stacks_forget(struct stacks *stacks, const struct task_identity *task)
{
	for (size_t i = stacks->target_count; i-- > 0;)
		if (is_same_image(&stacks->targets[i]->task, task))
			drop(stacks, i);
}

void stacks_want(struct stacks *stacks, const struct task_identity *task, uint64_t for_ns)
{
	struct stack_target *target = ask_about(stacks, task);

	if (target)
		target->wanted_until_ns = MAX(target->wanted_until_ns, target->asked_ns + for_ns);
}

void stacks_want_all(struct stacks *stacks, uint64_t for_ns)
{
	stacks->all_wanted_until_ns = clock_ns(CLOCK_MONOTONIC) + for_ns;
}

int stacks_name_later(struct stacks *stacks, const struct capture *capture, uint64_t ticket)
{
	int r = stacks->tickets < TICKETS_MAX ? submit(stacks, FOR_TICKET, capture, ticket, 0)
					      : -EBUSY;

	stacks->tickets += r == 0;
	return r;
}

/* With the queue empty first, the job that comes back is this one. */
static int do_now(struct stacks *stacks, enum job_purpose purpose, const struct capture *capture,
		  struct stack_job **ret)
{
	stacks_finish(stacks);

	int r = submit(stacks, purpose, capture, 0, 0);
	if (r < 0)
		return r;
	*ret = take_results(stacks, true);
	return *ret && (*ret)->done ? 0 : -ETIMEDOUT;
}

int stacks_python_layout(struct stacks *stacks, const struct task_identity *task,
			 struct python_layout *ret)
{
	CLEANUP(stack_job_freep) struct stack_job *job = NULL;
	int r = do_now(stacks, FOR_LAYOUT, &(struct capture){ .task = *task }, &job);

	if (r >= 0)
		*ret = job->python;
	return r;
}

int stacks_name(struct stacks *stacks, const struct capture *capture, struct named_stack **ret)
{
	CLEANUP(stack_job_freep) struct stack_job *job = NULL;
	int r = do_now(stacks, FOR_WAITER, capture, &job);

	if (r < 0 || !job->named)
		return r < 0 ? r : -ESRCH;
	*ret = MOVE(job->named);
	return 0;
}

void stacks_free(struct stacks *stacks)
{
	if (!stacks)
		return;
	while (stacks->batch_count > 0)
		stack_job_free(stacks->batch[--stacks->batch_count]);
	free((void *)stacks->batch);
	lookup_queue_free(stacks->queue);
	while (stacks->target_count > 0)
		drop(stacks, 0);
	free((void *)stacks->targets);
	free(stacks->watched.watches);
	free(stacks->profiled.watches);
	free(stacks);
}
