#include "tests/unit/unit.h"

#include <vecmond/text.h>

#include <unistr.h>

#define BAD "\xef\xbf\xbd"

START_TEST(invalid_bytes_and_controls_are_replaced)
{
	char text[64];

	TEXT_COPY(text, "a\xff<b>\x1b[2J\n\xc2\x9b\xe2\x82");
	ck_assert_str_eq(text, "a" BAD "<b>" BAD "[2J" BAD BAD BAD);
}
END_TEST

START_TEST(long_text_is_cut_between_characters)
{
	char text[5];

	TEXT_COPY(text, "ab\xe2\x82\xac");
	ck_assert_str_eq(text, "ab");
}
END_TEST

START_TEST(any_bytes_become_valid_text_that_copies_unchanged)
{
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		char bytes[16] = { 0 }, once[24], twice[24];

		for (size_t i = 0; i + 1 < sizeof(bytes); i++)
			bytes[i] = (char)unit_random(&seed);
		TEXT_COPY(once, bytes);
		TEXT_COPY(twice, once);
		ck_assert_ptr_null(u8_check((uint8_t *)once, strlen(once)));
		ck_assert_str_eq(once, twice);
	}
}
END_TEST

START_TEST(lines_are_the_same_however_the_file_was_saved)
{
	char text[] = "\xef\xbb\xbf one \r\n\ntwo\r\xef\xbb\xbf"
		      "three\n\tfour",
	     *rest = text;
	const char *const lines[] = { "one", "", "two", "three", "four" };

	for (size_t i = 0; i < ARRAY_LEN(lines); i++)
		ck_assert_str_eq(text_take_line(&rest), lines[i]);
	ck_assert_str_eq(rest, "");
	ck_assert_uint_eq(text_line_of_nul("a\r\nb\rc\nd\0", 9), 4);
	ck_assert_uint_eq(text_line_of_nul("a\n", 2), 0);
}
END_TEST

START_TEST(decimals_are_exact_and_have_no_trailing_zeros)
{
	char buffer[DECIMAL_SIZE];

	ck_assert_str_eq(text_decimal(buffer, 0, 6), "0");
	ck_assert_str_eq(text_decimal(buffer, 1200, 0), "1200");
	ck_assert_str_eq(text_decimal(buffer, 1200, 6), "0.0012");
	ck_assert_str_eq(text_decimal(buffer, UINT64_MAX, 9), "18446744073.709551615");
}
END_TEST

UNIT_SUITE("text", invalid_bytes_and_controls_are_replaced, long_text_is_cut_between_characters,
	   any_bytes_become_valid_text_that_copies_unchanged,
	   lines_are_the_same_however_the_file_was_saved,
	   decimals_are_exact_and_have_no_trailing_zeros)
