#include "daemon/profiles/profiler.h"

#include "daemon/profiles/window.h"
#include "daemon/stacks/stacks.h"

#include <string.h>
#include <sys/queue.h>

/* How much longer than its window a scraper may take to come back. */
#define LINGER_NS (30 * NS_PER_S)

/* Samples wait up to a second for a drain, and then for their names. */
#define SETTLING_NS (5 * PROFILE_TICK_NS)

/* Longer than the gaps between a busy process's samples. */
#define WATCH_NS (5 * NS_PER_S)

/* A sample whose stack is being named. */
struct pending {
	struct profiler *profiler;
	struct sample_origin origin;
	struct profile_row row;
	char workload[WORKLOAD_SIZE];
	bool for_window;
	bool for_caller;
	LIST_ENTRY(pending) link;
};

struct profiler {
	uint64_t period_ns;
	struct stacks *stacks;
	struct resolver *resolver;
	caller_handler *handler;
	void *context;

	struct window window;
	uint64_t overflows;
	bool keeps_all;
	uint64_t since_ns; /* 0 while nobody asks. */
	uint64_t until_ns;
	uint64_t keep_ns;	/* The longest window that was asked for, ... */
	uint64_t keep_until_ns; /* ... until a shorter one may take its place. */

	LIST_HEAD(, pending) pending;
};

struct profiler *profiler_new(struct stacks *stacks, struct resolver *resolver,
			      caller_handler *handler, void *context)
{
	struct profiler *profiler = malloc(sizeof(*profiler));

	if (profiler)
		*profiler = (struct profiler){ .stacks = stacks,
					       .resolver = resolver,
					       .handler = handler,
					       .context = context,
					       .window = window_empty() };
	return profiler;
}

void profiler_set_rate(struct profiler *profiler, unsigned rate_hz)
{
	profiler->period_ns = NS_PER_S / rate_hz;
}

void profiler_ask(struct profiler *profiler, unsigned seconds, uint64_t now_ns)
{
	uint64_t keep_ns = MIN(seconds, PROFILE_SECONDS_MAX) * NS_PER_S;
	uint64_t until_ns = now_ns + keep_ns + LINGER_NS;

	if (keep_ns >= profiler->keep_ns || now_ns > profiler->keep_until_ns) {
		profiler->keep_ns = keep_ns;
		profiler->keep_until_ns = until_ns;
	}
	profiler->since_ns = profiler->since_ns ?: now_ns;
	profiler->until_ns = MAX(profiler->until_ns, until_ns);
	if (profiler->stacks)
		stacks_watch_all(profiler->stacks, profiler->until_ns);
}

void profiler_keep_all(struct profiler *profiler, uint64_t now_ns)
{
	profiler->keeps_all = true;
	profiler->since_ns = now_ns;
	if (profiler->stacks)
		stacks_watch_all(profiler->stacks, UINT64_MAX);
}

/* Adds a sample the first time that it is called for it. A sample with no named stack still has its
 * time, and the name of its file. */
static void add_to_window(struct profiler *profiler, struct pending *sample,
			  const struct named_stack *stack)
{
	const struct code_location *location = &sample->origin.location;
	struct named_stack leaf = { .count = sample->row.class != CLASS_KERNEL };

	leaf.frames[0] = BLANK_FRAME;
	leaf.frames[0].object = location_name(location);
	leaf.placeholder = leaf.count ? "[stack not read]" : NULL;
	if (sample->for_window && profiler->since_ns &&
	    !window_add(&profiler->window, sample->row, sample->workload,
			stack && stack->count ? stack : &leaf))
		profiler->overflows++;
	sample->for_window = false;
}

static void take_stack(void *context, const struct answer *answer)
{
	CLEANUP(freep) struct pending *sample = context;
	struct profiler *profiler = sample->profiler;

	LIST_REMOVE(sample, link);
	add_to_window(profiler, sample, answer->stack);
	if (answer->stack && sample->for_caller)
		profiler->handler(profiler->context, &sample->origin, answer->stack);
}

static bool name_later(struct profiler *profiler, const struct capture *capture,
		       const struct pending *sample)
{
	const struct question question = { QUESTION_STACK, .task = capture->task,
					   .capture = capture, .for_profile = true };

	if (!profiler->stacks || !stacks_are_enabled(profiler->stacks))
		return false;

	struct pending *copy = malloc(sizeof(*copy));
	if (!copy || resolver_ask(profiler->resolver, &question, take_stack, copy) < 0) {
		free(copy);
		return false;
	}
	*copy = *sample;
	LIST_INSERT_HEAD(&profiler->pending, copy, link);
	return true;
}

void profiler_take(struct profiler *profiler, const struct process_profile *profile,
		   const struct owner *owner, const struct capture *capture,
		   const struct observation *observation)
{
	if (!profiler->since_ns && !callers_want_stacks(&profile->callers, &profile->times))
		return;

	struct pending sample = {
		.profiler = profiler,
		.origin = { capture->task, capture->location },
		.row = { .tick = profiler->keeps_all ? 0 : capture->time_ns / PROFILE_TICK_NS,
			 .pid = profiler->keeps_all ? 0 : owner->pid,
			 .uid = owner->uid,
			 .class = observation->class,
			 .width = observation->width,
			 .samples = 1,
			 .ns = capture->weight_ns },
		.for_window = profiler->since_ns,
		.for_caller = capture->stack &&
			      callers_want_stack_of(&profile->callers, &profile->times, capture),
	};
	memcpy(sample.workload, owner->workload, sizeof(sample.workload));
	if (profiler->stacks)
		stacks_watch_process(profiler->stacks, &capture->task, capture->time_ns + WATCH_NS);
	if (!sample.for_window && !sample.for_caller)
		return;
	if ((capture->in_kernel && !capture->stack) || !name_later(profiler, capture, &sample))
		add_to_window(profiler, &sample, NULL);
}

void profiler_tidy(struct profiler *profiler, uint64_t now_ns)
{
	uint64_t needed_ns = profiler->keep_ns + SETTLING_NS + PROFILE_TICK_NS;

	if (!profiler->since_ns || profiler->keeps_all)
		return;
	if (now_ns > profiler->until_ns) {
		window_clear(&profiler->window);
		profiler->since_ns = profiler->keep_ns = 0;
	} else if (now_ns > profiler->since_ns + needed_ns + MAX(needed_ns / 2, 10 * NS_PER_S)) {
		/* Forgetting copies all that stays, so it is done in large steps. */
		profiler->since_ns = now_ns - needed_ns;
		window_forget(&profiler->window, profiler->since_ns / PROFILE_TICK_NS);
	}
}

void profiler_lend(struct profiler *profiler, struct profile *ret)
{
	uint64_t now_ns = clock_ns(CLOCK_MONOTONIC);
	uint64_t start_ns = profiler->since_ns, end_ns = now_ns;
	struct pending *sample;

	if (!profiler->keeps_all) {
		end_ns = (now_ns - SETTLING_NS) / PROFILE_TICK_NS * PROFILE_TICK_NS;
		start_ns = roundup(start_ns ?: now_ns, PROFILE_TICK_NS);
	}
	/* Names that are late must not make the total short. */
	LIST_FOREACH(sample, &profiler->pending, link)
		if (sample->row.tick < end_ns / PROFILE_TICK_NS)
			add_to_window(profiler, sample, NULL);
	window_lend(&profiler->window, ret);
	ret->span =
		(struct profile_span){ .start_ns = start_ns,
				       .end_ns = end_ns,
				       .wall_end_ns = clock_ns(CLOCK_REALTIME) - (now_ns - end_ns),
				       .period_ns = profiler->period_ns };
}

uint64_t profiler_overflows(const struct profiler *profiler)
{
	return profiler->overflows;
}

void profiler_free(struct profiler *profiler)
{
	if (!profiler)
		return;
	window_clear(&profiler->window);
	for (struct pending *sample = LIST_FIRST(&profiler->pending), *next; sample;
	     sample = next) {
		next = LIST_NEXT(sample, link);
		free(sample);
	}
	free(profiler);
}
