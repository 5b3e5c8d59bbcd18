/* The collector's side of stack.bpf.h: the wishes, and the slots that stacks are copied into. */
#pragma once

#include "collectors/registers/bpf/record.h"
#include "collectors/registers/stack_wishes.h"

/* The loader fills in the first four fields. The rest starts zeroed. */
struct stack_pool {
	int wishes_holder_fd;
	int slots_holder_fd;
	int tickets_fd;
	unsigned slot_count;

	struct stack_slot *slots; /* NULL while nothing is wished. */
	int wishes_fd;
	bool has_tickets;
};

/* Without memory for the slots, captures go on without stacks. */
void stack_pool_wish(struct stack_pool *pool, const struct stack_wishes *wishes);

/* Returns buffer, which points into the ticket's slot, or NULL if that holds no such stack. */
const struct captured_stack *stack_pool_read(const struct stack_pool *pool,
					     const struct record_head *head,
					     enum record_stack which,
					     struct captured_stack *buffer);

void stack_pool_return_tickets(const struct stack_pool *pool, const struct record_head *head);

void stack_pool_close(struct stack_pool *pool);
