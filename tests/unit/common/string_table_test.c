#include "tests/unit/unit.h"

#include <vecmond/finding.h>
#include <vecmond/record.h>
#include <vecmond/text.h>

START_TEST(equal_texts_share_an_id_that_lasts_while_the_table_grows)
{
	CLEANUP(string_table_done) struct string_table table = { 0 };
	static string_id ids[5000];
	char text[16];

	for (int pass = 0; pass < 2; pass++)
		for (size_t i = 0; i < ARRAY_LEN(ids); i++) {
			TEXT_FORMAT(text, i % 2 ? "%zu" : "/a/path/%zu", i);
			if (pass == 0)
				ids[i] = string_intern(&table, text);
			ck_assert_uint_eq(string_intern(&table, text), ids[i]);
			ck_assert_str_eq(string_get(&table, ids[i]), text);
		}
}
END_TEST

START_TEST(what_is_not_an_id_reads_as_unknown_and_bad_bytes_become_text)
{
	CLEANUP(string_table_done) struct string_table table = { 0 };

	ck_assert_str_eq(string_get(&table, 1), "");
	ck_assert_uint_eq(string_intern(&table, ""), 0);

	string_id id = string_intern(&table, "a\033\xff");
	ck_assert_str_eq(string_get(&table, id), "a\ufffd\ufffd");
	ck_assert_str_eq(string_get(&table, id + 2), "");
	ck_assert_str_eq(string_get(&table, UINT32_MAX), "");
}
END_TEST

START_TEST(record_takes_its_own_strings_to_a_new_table)
{
	CLEANUP(string_table_done) struct string_table old = { 0 };
	CLEANUP(string_table_done) struct string_table held = { 0 };
	struct finding finding = { .suspect_count = 2 };

	string_intern(&old, "held by nothing");
	finding.owner.executable = string_intern(&old, "/bin/fit");
	finding.suspects[1].symbol = string_intern(&old, "kernel");
	ck_assert_int_eq(string_table_succeed(&old, &held), 0);
	record_move_strings(finding_fields, &finding, &old, &held);

	ck_assert_str_eq(string_get(&held, finding.owner.executable), "/bin/fit");
	ck_assert_str_eq(string_get(&held, finding.suspects[1].symbol), "kernel");
	ck_assert_ptr_null(memmem(held.bytes, held.size, "nothing", 7));
	ck_assert_uint_gt(held.generation, old.generation);
}
END_TEST

UNIT_SUITE("string_table", equal_texts_share_an_id_that_lasts_while_the_table_grows,
	   what_is_not_an_id_reads_as_unknown_and_bad_bytes_become_text,
	   record_takes_its_own_strings_to_a_new_table)
