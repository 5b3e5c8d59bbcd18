/* Whose captures are to carry stacks. */
#pragma once

#include <vecmond/capture.h>

/* Starts zeroed. */
struct stack_wishes {
	struct stack_watch watches[STACK_WATCHES_MAX];
	size_t watch_count;
	bool everyone;
	struct stack_watch *listed;
	size_t listed_count;
};

/* What is wished of one process. */
struct stack_wish {
	bool stack;
	bool waiting_stack;
	struct python_layout python;
};

void stack_wishes_watch(struct stack_wishes *wishes, const struct stack_watch watches[],
			size_t count);

/* Without memory for the list, it is taken as empty. */
void stack_wishes_profile(struct stack_wishes *wishes, bool everyone,
			  const struct stack_watch listed[], size_t count);

struct stack_wish stack_wishes_find(const struct stack_wishes *wishes, uint32_t pid);

bool stack_wishes_watching(const struct stack_wishes *wishes, uint32_t pid);

void stack_wishes_copy(const struct stack_wishes *from, struct stack_wishes *to);

void stack_wishes_clear(struct stack_wishes *wishes);
