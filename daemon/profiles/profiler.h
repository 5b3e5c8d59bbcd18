/* Has samples' stacks named: all of them while someone asks for profiles, and otherwise the few
 * that tell an opportunity's caller. Unasked, it holds nothing. Times are CLOCK_MONOTONIC. */
#pragma once

#include "daemon/profiles/process_profile.h"

#include <vecmond/profile.h>

struct profiler;
struct resolver;
struct stacks;

/* Where a sample was taken whose stack may tell a caller. */
struct sample_origin {
	struct task_identity task;
	struct code_location location;
};

/* Gets the stacks that a process's profile has wanted. */
typedef void caller_handler(void *context, const struct sample_origin *origin,
			    const struct named_stack *stack);

/* Borrows stacks and the resolver, which may both be NULL. The resolver must give no answer once
 * the profiler has been freed. NULL without memory. */
struct profiler *profiler_new(struct stacks *stacks, struct resolver *resolver,
			      caller_handler *handler, void *context);

/* For the period that a profile states. */
void profiler_set_rate(struct profiler *profiler, unsigned rate_hz);

/* Keeps the last `seconds`, from now until nobody has asked for a while. */
void profiler_ask(struct profiler *profiler, unsigned seconds, uint64_t now_ns);

/* Keeps every sample from now on. */
void profiler_keep_all(struct profiler *profiler, uint64_t now_ns);

/* Takes every sample, after its process's profile has had it. */
void profiler_take(struct profiler *profiler, const struct process_profile *profile,
		   const struct owner *owner, const struct capture *capture,
		   const struct observation *observation);

/* Now and then: forgets what is too old. */
void profiler_tidy(struct profiler *profiler, uint64_t now_ns);

/* Lends what has been kept, until the loop runs again. Rows can lie outside the span. */
void profiler_lend(struct profiler *profiler, struct profile *ret);

/* How many samples have lost their stacks because their user had filled a share of the window. */
uint64_t profiler_overflows(const struct profiler *profiler);

void profiler_free(struct profiler *profiler); /* Accepts NULL. */
