#include "collectors/registers/stack_wishes.h"

#include <string.h>

void stack_wishes_watch(struct stack_wishes *wishes, const struct stack_watch watches[],
			size_t count)
{
	wishes->watch_count = MIN(count, STACK_WATCHES_MAX);
	for (size_t i = 0; i < wishes->watch_count; i++)
		wishes->watches[i] = watches[i];
}

void stack_wishes_profile(struct stack_wishes *wishes, bool everyone,
			  const struct stack_watch listed[], size_t count)
{
	count = MIN(count, PROFILED_MAX);
	free(wishes->listed);
	wishes->everyone = everyone;
	wishes->listed = count > 0 ? calloc(count, sizeof(*listed)) : NULL;
	wishes->listed_count = wishes->listed ? count : 0;
	if (wishes->listed)
		memcpy(wishes->listed, listed, count * sizeof(*listed));
}

static const struct stack_watch *find(const struct stack_watch list[], size_t count, uint32_t pid)
{
	for (size_t i = 0; i < count; i++)
		if (list[i].pid == pid)
			return &list[i];
	return NULL;
}

struct stack_wish stack_wishes_find(const struct stack_wishes *wishes, uint32_t pid)
{
	const struct stack_watch *watch = find(wishes->watches, wishes->watch_count, pid);
	struct stack_wish wish = { .stack = watch || wishes->everyone, .waiting_stack = watch };

	if (!watch || !watch->python.interpreter)
		watch = find(wishes->listed, wishes->listed_count, pid);
	if (watch) {
		wish.stack = true;
		wish.python = watch->python;
	}
	return wish;
}

bool stack_wishes_watching(const struct stack_wishes *wishes, uint32_t pid)
{
	return find(wishes->watches, wishes->watch_count, pid);
}

void stack_wishes_copy(const struct stack_wishes *from, struct stack_wishes *to)
{
	stack_wishes_watch(to, from->watches, from->watch_count);
	stack_wishes_profile(to, from->everyone, from->listed, from->listed_count);
}

void stack_wishes_clear(struct stack_wishes *wishes)
{
	stack_wishes_copy(&(struct stack_wishes){ 0 }, wishes);
}
