/* The work behind a named stack, on a thread of a work queue. */
#pragma once

#include "daemon/resolver/work_queue.h"
#include "daemon/stacks/named_stack.h"

#include <vecmond/capture.h>

enum job_purpose { FOR_LAYOUT, FOR_VOTES, FOR_TICKET, FOR_WAITER };

/* Holds a stack's bytes, so stack_job_free() wipes it. */
struct stack_job {
	struct work work;
	enum job_purpose purpose; /* FOR_LAYOUT gets no stack. */
	uint64_t ticket;
	unsigned hits;

	struct task_identity task;
	enum isa isa;
	uint64_t time_ns;
	struct code_location location;

	bool done;
	struct python_layout python;
	struct named_stack *named;

	/* The thread's own and the waiting thread's, as far as there are any. Their bytes follow.
	 */
	unsigned stack_count;
	struct captured_stack stacks[];
};

int stack_queue_new(struct work_queue **ret);

/* Copies what is needed of the capture. NULL without memory. */
struct stack_job *stack_job_new(enum job_purpose purpose, const struct capture *capture);

void stack_job_free(struct stack_job *job);
DEFINE_CLEANUP(struct stack_job *, stack_job_free)
