#include "daemon/profiles/window.h"
#include "tests/unit/unit.h"
#include <vecmond/named_stack.h>

#include <vecmond/text.h>

#define DEPTH 60
#define FLOODER 1000
#define NEIGHBOUR 1001

/* A deep stack whose functions have long names that no other has. */
static bool add_new_stack(struct window *window, uint32_t uid, uint32_t tick)
{
	static char names[DEPTH][256];
	static unsigned serial;
	struct named_stack stack = { .count = DEPTH };

	for (unsigned i = 0; i < DEPTH; i++) {
		TEXT_FORMAT(names[i], "f%0240u", serial++);
		stack.frames[i] = (struct named_frame){
			.function = names[i], .file = "", .object = "", .build_id = ""
		};
	}
	return window_add(window, (struct profile_row){ .tick = tick, .uid = uid, .samples = 1 },
			  "host", &stack);
}

/* The samples of a user whose leaf has this name, or any name. */
static uint64_t samples_of(const struct window *window, uint32_t uid, const char *function)
{
	struct profile profile;
	uint64_t samples = 0;

	window_lend(window, &profile);
	for (size_t i = 0; i < profile.row_count; i++) {
		const struct profile_row *row = &profile.rows[i];
		string_id leaf = profile.frames[profile.nodes[row->node - 1].frame - 1].function;

		if (row->uid == uid &&
		    (!function || strcmp(string_get(&profile.strings, leaf), function) == 0))
			samples += row->samples;
	}
	return samples;
}

START_TEST(flood_of_new_names_pools_only_its_own_users_stacks_and_loses_no_time)
{
	CLEANUP(window_clear) struct window window = window_empty();
	uint64_t pooled = 0;

	for (int i = 0; i < 1000; i++)
		pooled += !add_new_stack(&window, FLOODER, 4);
	ck_assert(pooled > 700 && pooled < 800);
	ck_assert_uint_eq(samples_of(&window, FLOODER, "[too many stacks]"), pooled);
	ck_assert_uint_eq(samples_of(&window, FLOODER, NULL), 1000);

	for (int i = 0; i < 20; i++)
		ck_assert(add_new_stack(&window, NEIGHBOUR, 4));
	ck_assert_uint_eq(samples_of(&window, NEIGHBOUR, "[too many stacks]"), 0);
}
END_TEST

START_TEST(share_is_kept_for_the_rows_that_stay_and_comes_back_with_those_that_go)
{
	CLEANUP(window_clear) struct window window = window_empty();

	while (add_new_stack(&window, FLOODER, 4))
		;
	window_forget(&window, 4);
	ck_assert(!add_new_stack(&window, FLOODER, 8));
	window_forget(&window, 8);
	ck_assert(add_new_stack(&window, FLOODER, 8));
	ck_assert_uint_eq(samples_of(&window, FLOODER, NULL), 2);
}
END_TEST

UNIT_SUITE("window", flood_of_new_names_pools_only_its_own_users_stacks_and_loses_no_time,
	   share_is_kept_for_the_rows_that_stay_and_comes_back_with_those_that_go)
