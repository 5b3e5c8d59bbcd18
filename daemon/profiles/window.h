/* The samples of the last minutes with their stacks, kept only while someone asks for profiles. */
#pragma once

#include <vecmond/profile.h>
#include <vecmond/record_set.h>
#include <vecmond/shares.h>

struct named_stack;

struct window {
	struct string_table strings;
	struct record_set frames;
	struct record_set nodes;
	struct record_set rows;
	struct shares shares; /* In millionths of the window. */
};

struct window window_empty(void);

/* Adds a row's samples. Its workload and node are taken from the other arguments. Once its user has
 * had a fair share of the window, their stacks all become one, whose time still counts. Returns
 * false if that is what became of this one. */
bool window_add(struct window *window, struct profile_row row, const char *workload,
		const struct named_stack *stack);

/* Drops the rows before this tick, and all that only they refer to. */
void window_forget(struct window *window, uint32_t first_tick);

/* Lends a profile the records, until the next change. */
void window_lend(const struct window *window, struct profile *profile);

void window_clear(struct window *window);
