#include "daemon/profiles/callers.h"
#include "tests/unit/daemon/profiles/table_rig.h"

#include <vecmond/named_stack.h>

static struct caller_search search;

static struct capture capture_in(unsigned row)
{
	return (struct capture){ .location.address =
					 load_address + row * (uint64_t)FUNCTION_BYTES };
}

static bool wants(unsigned row)
{
	const struct capture capture = capture_in(row);

	return callers_want_stack_of(&search, &times, &capture);
}

/* Gives the stacks of samples in a row of the table, which main() reaches through this function. */
static void give(unsigned row, const char *function, uint32_t line, unsigned count)
{
	const struct capture capture = capture_in(row);
	const struct named_stack stack = {
		.count = 2,
		.caller = 1,
		.note = "",
		.frames = { { .function = function, .file = "", .object = "/lib/libmpi.so.40" },
			    { .function = "main", .file = "a.c", .object = "a", .line = line } },
	};

	while (count-- > 0)
		callers_take_stack(&search, &times, &capture.location, &stack, &strings);
}

static void seek_first_function(void)
{
	callers_begin_round(&search);
	callers_seek(&search, &times, times.files, times.functions, &times.functions[0].caller);
}

static void seek_waiting(void)
{
	const struct waiting waiting = waiting_measure(&times);

	callers_begin_round(&search);
	callers_seek_waiting(&search, &times, &waiting);
}

START_TEST(stacks_are_wanted_only_until_most_agree_on_a_line)
{
	search = (struct caller_search){ 0 };
	TABLE_FILL({ "libm.so.6", "exp", BIT(SCALAR), 50 }, { "python3.11", "eval", 0, 50 });
	ck_assert(!wants(0));

	seek_first_function();
	ck_assert(wants(0) && !wants(1));
	give(0, "exp", 7, 1);
	give(0, "exp", 9, 4);
	ck_assert_uint_eq(times.functions[0].caller.frame.line, 9);

	seek_first_function();
	ck_assert(!callers_want_stacks(&search, &times));
}
END_TEST

START_TEST(search_that_finds_no_majority_ends_and_is_not_repeated)
{
	search = (struct caller_search){ 0 };
	TABLE_FILL({ "libm.so.6", "exp", BIT(SCALAR), 50 });

	uint32_t stacks = 0;
	for (seek_first_function(); wants(0) && stacks < 100; seek_first_function())
		give(0, "exp", ++stacks, 1);
	ck_assert_uint_eq(stacks, 24);
}
END_TEST

START_TEST(call_that_waits_is_sought_again_when_a_deadlock_begins)
{
	const struct work work[] = { { "a", "solve", FMA256, 800 },
				     { "libmpi.so.40", "poll", 0, 20 } };

	search = (struct caller_search){ 0 };
	table_fill(work, 2);
	seek_waiting();
	give(1, "PMPI_Allreduce", 20, 8);
	seek_waiting();
	ck_assert_str_eq(string_get(&strings, search.waiting.function), "MPI_Allreduce");
	ck_assert(!wants(1));

	for (int i = 0; i < 100; i++)
		table_sample(&work[1], FUNCTION_BYTES);
	seek_waiting();
	ck_assert(wants(1));
	give(1, "PMPI_Send", 31, 3);
	ck_assert_str_eq(string_get(&strings, search.waiting.function), "MPI_Send");
	ck_assert_uint_eq(search.waiting.caller.frame.line, 31);
}
END_TEST

UNIT_SUITE("callers", stacks_are_wanted_only_until_most_agree_on_a_line,
	   search_that_finds_no_majority_ends_and_is_not_repeated,
	   call_that_waits_is_sought_again_when_a_deadlock_begins)
