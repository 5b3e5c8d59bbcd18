#include "tests/unit/unit.h"

#include <vecmond/finding.h>
#include <vecmond/record.h>

static struct frame python_frame(struct string_table *table, const char *function, uint32_t line)
{
	return (struct frame){ .function = string_intern(table, function),
			       .file = string_intern(table, "/srv/fit/train.py"),
			       .line = line,
			       .language = LANGUAGE_PYTHON };
}

static void assert_reads(const struct string_table *table, const struct frame *frame,
			 const char *expected)
{
	char text[128];

	frame_describe(table, frame, BASE_NAMES, text, sizeof(text));
	ck_assert_str_eq(text, expected);
}

START_TEST(a_stack_moves_to_another_table_whole)
{
	CLEANUP(string_table_done) struct string_table old = { 0 }, new = { 0 };
	struct frame read[STACK_FRAMES_MAX];

	string_intern(&old, "what nothing holds any more");
	const struct frame frames[] = {
		{ .object = string_intern(&old, "/lib/libblas.so"),
		  .offset = 0x123456789a,
		  .guessed = true },
		python_frame(&old, "step", 41),
	};
	struct call_stack stack = { .frames = stack_intern(&old, frames, ARRAY_LEN(frames)) };

	record_move_strings(call_stack_fields, &stack, &old, &new);
	ck_assert_uint_eq(stack_get(&new, stack.frames, read), 2);
	assert_reads(&new, &read[0], "libblas.so+0x123456789a");
	assert_reads(&new, &read[1], "step (train.py:41)");
	ck_assert(read[0].guessed && !read[1].guessed);
	ck_assert_int_eq(read[1].language, LANGUAGE_PYTHON);
}
END_TEST

START_TEST(stacks_share_their_callers)
{
	CLEANUP(string_table_done) struct string_table table = { 0 };
	const struct frame frames[] = { python_frame(&table, "step", 41),
					python_frame(&table, "main", 7) };
	stack_id whole = stack_intern(&table, frames, 2);
	size_t size = table.size;

	ck_assert_uint_eq(stack_intern(&table, frames, 2), whole);
	ck_assert_uint_ne(stack_intern(&table, frames + 1, 1), whole);
	ck_assert_uint_eq(table.size, size);
}
END_TEST

START_TEST(what_is_no_stack_has_no_frames_or_few)
{
	CLEANUP(string_table_done) struct string_table table = { 0 };
	struct frame read[STACK_FRAMES_MAX];
	stack_id own_caller = string_intern(&table, "00000000000000000000000000000000"
						    "00000000000000000000000000000001");

	ck_assert_uint_eq(stack_get(&table, own_caller, read), STACK_FRAMES_MAX);
	ck_assert_uint_eq(stack_get(&table, string_intern(&table, "dgemm"), read), 0);
	ck_assert_uint_eq(stack_get(&table, 0, read), 0);
}
END_TEST

UNIT_SUITE("stack", a_stack_moves_to_another_table_whole, stacks_share_their_callers,
	   what_is_no_stack_has_no_frames_or_few)
